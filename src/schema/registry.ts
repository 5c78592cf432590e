// The built-in declarations as protobufjs objects, for gRPC traffic. Building all of them takes longer than most
// commands run, so each joins the root on first use.
import type protobuf from 'protobufjs/light.js';
import { BUILT_IN_NAMES, builtInDescriptor, outermostOf } from './built-in.ts';
import type { Declaration } from './declaration.ts';
import { type Catalogue, camelCase, type MessageDescriptor } from './descriptor.ts';

/** Loaded on first use, since reading and writing a built-in type by its descriptor never needs it. */
const library = () => require('protobufjs/light.js') as typeof protobuf;

let builtRoot: protobuf.Root | undefined;

/** Full names of the built-in top-level messages, enums and services. Bundles that do not use it drop it. */
export const TOP_LEVEL_NAMES = /* @__PURE__ */ BUILT_IN_NAMES.filter((name) => outermostOf(name) === name);

/** The built-in message, enum or service with exactly this full name. */
export function builtIn(fullName: string): Declaration | undefined {
  if (!builtInDescriptor(fullName)) return undefined;
  builtRoot ??= new (library().Root)();
  if (defineBuiltIn(builtRoot, outermostOf(fullName))) builtRoot.resolveAll();
  return builtRoot.lookup(`.${fullName}`) as Declaration;
}

export const BUILT_IN: Catalogue = { descriptor: builtInDescriptor, declaration: builtIn };

/** What server reflection offers: TensorFlow's runtime, the simulator, and every service. */
export function builtInRoot(): protobuf.Root {
  const root = new (library().Root)();
  for (const name of TOP_LEVEL_NAMES) {
    const { isRelated, kind } = builtInDescriptor(name)!;
    if (!isRelated || kind === 'service') defineBuiltIn(root, name);
  }
  root.resolveAll();
  return root;
}

/** Adds a top-level declaration and all that it uses, unresolved. False if it is not built in, or `root` has it. */
export function defineBuiltIn(root: protobuf.Root, name: string): boolean {
  const path = name.split('.');
  if (outermostOf(name) !== name || !builtInDescriptor(name)) return false;
  const parent = root.define(path.slice(0, -1));
  if (parent.get(path.at(-1)!)) return false;
  const used = new Set<string>();
  const refer = (type: string) => {
    if (!type.includes('.')) return type;
    used.add(outermostOf(type));
    return `.${type}`;
  };
  parent.addJSON({ [path.at(-1)!]: jsonOf(name, refer) });
  for (const each of used) defineBuiltIn(root, each);
  return true;
}

/** A declaration in protobufjs's own JSON form. `refer` spells each type that it uses. */
function jsonOf(name: string, refer: (type: string) => string): protobuf.AnyNestedObject {
  const descriptor = builtInDescriptor(name)!;
  if (descriptor.kind === 'enum') return { values: descriptor.values };
  if (descriptor.kind === 'service') {
    const methods = descriptor.methods.map(({ name: method, requestType, responseType, ...streams }) => [
      method,
      { requestType: refer(requestType), responseType: refer(responseType), ...streams },
    ]);
    return { methods: Object.fromEntries(methods) };
  }
  const prefix = `${name}.`;
  const children = BUILT_IN_NAMES.filter((each) => each.startsWith(prefix) && !each.includes('.', prefix.length));
  const nested = children.map((child) => [child.slice(prefix.length), jsonOf(child, refer)]);
  return { ...membersOf(descriptor, refer), nested: Object.fromEntries(nested) };
}

function membersOf(message: MessageDescriptor, refer: (type: string) => string): protobuf.IType {
  const { isProto2, reserved = [] } = message;
  const fields: Record<string, protobuf.IField> = {};
  const oneofs: Record<string, protobuf.IOneOf> = {};
  for (const oneof of message.oneofs ?? []) oneofs[camelCase(oneof)] = { oneof: [] };
  for (const field of message.fields) {
    const { name: protoName, number: id, type, keyType, repeated, oneof } = field;
    const name = library().util.camelCase(protoName);
    const isOptional = field.optional && !isProto2;
    const isPackable = repeated && type !== 'string' && type !== 'bytes' && builtInDescriptor(type)?.kind !== 'message';
    const options = isOptional ? { proto3_optional: true } : isPackable ? { packed: !field.isExpanded } : undefined;
    const rule = repeated ? 'repeated' : field.required && 'required';
    fields[name] = { id, protoName, type: refer(type), keyType, rule, options } as protobuf.IField;
    if (isOptional) oneofs[`_${name}`] = { oneof: [name] };
    if (oneof !== undefined) oneofs[camelCase(message.oneofs![oneof]!)]!.oneof.push(name);
  }
  return { fields, oneofs, reserved: reserved as (string | number[])[], edition: isProto2 ? 'proto2' : 'proto3' };
}
