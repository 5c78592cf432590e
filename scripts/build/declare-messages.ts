import protobuf from 'protobufjs';
import type { Declaration } from '../../src/schema/declaration.ts';

const SCALARS: Record<string, string> = { bool: 'boolean', string: 'string', bytes: 'Uint8Array' };

/** TypeScript for the objects that protobufjs decodes: an interface a message, plus indexes by full name. */
export function declareMessages(all: readonly Declaration[]): string {
  nameDeclarations(all);
  const types = all.filter((object) => object instanceof protobuf.Type);
  const enums = all.filter((object) => object instanceof protobuf.Enum);
  const services = all.filter((object) => object instanceof protobuf.Service);
  return [
    '// Generated from protos/ by `npm run build`.',
    "import type Long from 'long';",
    ...types.map(declareType),
    ...enums.map((each) => `export const ${identifier(each)} = ${JSON.stringify({ ...each.values })} as const;`),
    block(
      'Messages',
      types.map((type) => `'${type.fullName.slice(1)}': ${identifier(type)}`),
    ),
    block('Services', services.map(declareService)),
    '',
  ].join('\n');
}

const identifiers = new Map<protobuf.ReflectionObject, string>();

/**
 * `tensorflow.eager.Operation.Input` is `Operation_Input`, and Google's types have the prefix `Google`. Where two names
 * clash, the later one has its package in front, as in `TensorflowDataWorkerHeartbeatRequest`.
 */
function nameDeclarations(all: readonly Declaration[]): void {
  const taken = new Set(['Long', 'Messages', 'Services']);
  for (const each of all) {
    const { parent, name, fullName } = each;
    const plain = fullName.startsWith('.google.') ? `Google${name}` : name;
    const qualified = fullName.replace(/[._](.)/g, (_, letter: string) => letter.toUpperCase());
    const chosen =
      parent instanceof protobuf.Type ? `${identifier(parent)}_${name}` : taken.has(plain) ? qualified : plain;
    identifiers.set(each, chosen);
    taken.add(chosen);
  }
}

function identifier(object: protobuf.ReflectionObject): string {
  return identifiers.get(object)!;
}

function block(name: string, members: string[]): string {
  return `export interface ${name} {\n${members.map((member) => `  ${member};\n`).join('')}}`;
}

function declareType(type: protobuf.Type): string {
  const fields = type.fieldsArray.map((field) => `${field.name}: ${fieldType(field)}`);
  const oneofs = type.oneofsArray.map(
    (oneof) => `${oneof.name}: ${oneof.oneof.map((name) => `'${name}'`).join(' | ')} | undefined`,
  );
  return block(identifier(type), [...fields, ...oneofs]);
}

function fieldType(field: protobuf.Field): string {
  const message = field.resolvedType instanceof protobuf.Type ? identifier(field.resolvedType) : undefined;
  const scalar = !field.resolvedType && field.type.endsWith('64') ? 'Long' : (SCALARS[field.type] ?? 'number');
  if (field.map) return `Record<string, ${message ?? scalar}>`;
  if (field.repeated) return `${message ?? scalar}[]`;
  if (message) return `${message} | null`;
  // protobufjs gives null for only some unset fields. For the rest, it is their oneof that tells.
  return field.typeDefault === null ? `${scalar} | null` : scalar;
}

function declareService(service: protobuf.Service): string {
  const methods = service.methodsArray.map((method) => {
    const [request, response] = [method.resolvedRequestType!, method.resolvedResponseType!].map(identifier);
    return `    ${method.name}: { request: ${request}; response: ${response}; streaming: ${Boolean(method.requestStream)} };\n`;
  });
  return `'${service.fullName.slice(1)}': {\n${methods.join('')}  }`;
}
