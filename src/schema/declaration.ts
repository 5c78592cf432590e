// Finds protobufjs's objects, and turns them into descriptors.
import protobuf from 'protobufjs/light.js';
import { type Catalogue, camelCase, type Descriptor, type FieldDescriptor } from './descriptor.ts';

export type Declaration = protobuf.Type | protobuf.Enum | protobuf.Service;

/** The declaration at exactly this path, where protobufjs's `lookup` would also search around it. */
export function declaredIn(root: protobuf.Root, path: readonly string[]): Declaration | undefined {
  let found: protobuf.ReflectionObject | null = root;
  for (const part of path) found = found instanceof protobuf.Namespace ? found.get(part) : null;
  return found && isDeclaration(found) ? found : undefined;
}

function isDeclaration(object: protobuf.ReflectionObject): object is Declaration {
  return object instanceof protobuf.Type || object instanceof protobuf.Enum || object instanceof protobuf.Service;
}

/** The full name, without protobufjs's leading dot. */
export function nameOf(object: protobuf.ReflectionObject): string {
  return object.fullName.slice(1);
}

/** Every message, enum and service below `namespace`, each parent before its children. */
export function declarationsIn(namespace: protobuf.NamespaceBase): Declaration[] {
  return namespace.nestedArray.flatMap((child) => [
    ...(isDeclaration(child) ? [child] : []),
    ...(child instanceof protobuf.Namespace ? declarationsIn(child) : []),
  ]);
}

/** `root` must be resolved. */
export function catalogueOf(root: protobuf.Root): Catalogue {
  const descriptors = new Map<string, Descriptor | undefined>();
  const declaration = (fullName: string) => declaredIn(root, fullName.split('.'));
  return {
    declaration,
    descriptor(fullName) {
      if (descriptors.has(fullName)) return descriptors.get(fullName);
      const found = declaration(fullName);
      return descriptors.set(fullName, found && descriptorOf(found)).get(fullName);
    },
    comment(fullName, member) {
      const found = declaration(fullName);
      if (member === undefined) return found?.comment ?? undefined;
      if (found instanceof protobuf.Service) return found.methods[member]?.comment ?? undefined;
      return (found as protobuf.Type).fieldsArray.find((field) => namesOf(field).name === member)?.comment ?? undefined;
    },
  };
}

const flag = (isSet: unknown): true | undefined => (isSet ? true : undefined);

function descriptorOf(declaration: Declaration): Descriptor {
  if (declaration instanceof protobuf.Enum) {
    return { kind: 'enum', values: declaration.values, isClosed: flag(featuresOf(declaration).enum_type === 'CLOSED') };
  }
  if (declaration instanceof protobuf.Service) {
    const methods = declaration.methodsArray.map((method) => ({
      name: method.name,
      requestType: nameOf(method.resolvedRequestType!),
      responseType: nameOf(method.resolvedResponseType!),
      requestStream: flag(method.requestStream),
      responseStream: flag(method.responseStream),
    }));
    return { kind: 'service', methods };
  }
  // proto3 keeps each `optional` field in a oneof of its own, which nobody wrote.
  const oneofs = declaration.oneofsArray.filter(({ fieldsArray }) => !fieldsArray[0]?.options?.proto3_optional);
  const snakeCase = (name: string) => name.replace(/(?<=[a-z\d])[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return {
    kind: 'message',
    fields: declaration.fieldsArray.toSorted((a, b) => a.id - b.id).map((field) => describeField(field, oneofs)),
    isProto2: flag(featuresOf(declaration).json_format === 'LEGACY_BEST_EFFORT'),
    oneofs: oneofs.length > 0 ? oneofs.map(({ name }) => snakeCase(name)) : undefined,
    reserved: declaration.reserved as (string | [number, number])[] | undefined,
  };
}

function describeField(field: protobuf.Field, oneofs: readonly protobuf.OneOf[]): FieldDescriptor {
  field.resolve();
  const { resolvedType, repeated, required } = field;
  const isMessage = resolvedType instanceof protobuf.Type;
  const keyType = field instanceof protobuf.MapField ? field.keyType : undefined;
  const oneof = oneofs.indexOf(field.partOf!);
  const hasStrings = field.type === 'string' || keyType === 'string';
  return {
    number: field.id,
    ...namesOf(field),
    type: resolvedType ? nameOf(resolvedType) : field.type,
    keyType,
    repeated: flag(repeated),
    required: flag(required),
    optional: flag(field.hasPresence && !isMessage && !required && oneof < 0),
    isExpanded: flag(repeated && !field.packed && !isMessage && !hasStrings && field.type !== 'bytes'),
    isGroup: flag(isMessage && field.delimited && !keyType),
    skipsUtf8Check: flag(hasStrings && featuresOf(field.declaringField ?? field).utf8_validation !== 'VERIFY'),
    oneof: oneof < 0 ? undefined : oneof,
    defaultText: defaultOf(field),
  };
}

function namesOf(field: protobuf.Field): Pick<FieldDescriptor, 'name' | 'textName' | 'jsonName'> {
  const declared = field.declaringField ?? field;
  declared.resolve();
  const { parent, resolvedType, protoName: name = declared.name, jsonName } = declared;
  if (field.declaringField) {
    const bracketed = `[${`${parent?.fullName}.${name}`.slice(1)}]`;
    return { name: bracketed, jsonName: bracketed };
  }
  const isGroup = field.delimited && resolvedType?.parent === parent && resolvedType.name.toLowerCase() === name;
  return {
    name,
    textName: isGroup ? resolvedType.name : undefined,
    jsonName: jsonName === camelCase(name) ? undefined : jsonName,
  };
}

function defaultOf(field: protobuf.Field): string | undefined {
  const given: unknown = field.options?.default;
  if (given === undefined) return undefined;
  if (field.type === 'string' || field.bytes) return JSON.stringify(given);
  // protobufjs reads the numbers of a .proto file as doubles.
  const isRounded = field.long && typeof given === 'number' && !Number.isSafeInteger(given);
  return `${isRounded ? 'about ' : ''}${given}`;
}

/** protobufjs resolves the features of every edition, proto2 and proto3 included, but declares no type for them. */
function featuresOf(object: protobuf.ReflectionObject): Record<string, string | undefined> {
  return (object as unknown as { _features: Record<string, string> })._features;
}
