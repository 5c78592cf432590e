// Makes the type of a message from its descriptor.
import { Wire } from '../base/cursor.ts';
import {
  type Catalogue,
  camelCase,
  type EnumDescriptor,
  type FieldDescriptor,
  type MessageDescriptor,
} from './descriptor.ts';
import { createField, type Field, Kind, MessageType } from './message-type.ts';

const SCALARS: Readonly<Record<string, readonly [Kind, Wire]>> = {
  int32: [Kind.Int32, Wire.Varint],
  sfixed32: [Kind.Int32, Wire.Fixed32],
  uint32: [Kind.Uint32, Wire.Varint],
  fixed32: [Kind.Uint32, Wire.Fixed32],
  sint32: [Kind.Sint32, Wire.Varint],
  float: [Kind.Float, Wire.Fixed32],
  int64: [Kind.Int64, Wire.Varint],
  sfixed64: [Kind.Int64, Wire.Fixed64],
  uint64: [Kind.Uint64, Wire.Varint],
  fixed64: [Kind.Uint64, Wire.Fixed64],
  sint64: [Kind.Sint64, Wire.Varint],
  bool: [Kind.Bool, Wire.Varint],
  double: [Kind.Double, Wire.Fixed64],
  string: [Kind.String, Wire.Length],
  bytes: [Kind.Bytes, Wire.Length],
};

const types = new WeakMap<Catalogue, Map<string, MessageType>>();

/** `name` must be the full name of a message in `catalogue`. */
export function messageTypeIn(catalogue: Catalogue, name: string): MessageType {
  if (!types.has(catalogue)) types.set(catalogue, new Map());
  const known = types.get(catalogue)!;
  if (known.has(name)) return known.get(name)!;
  const { fields } = catalogue.descriptor(name) as MessageDescriptor;
  const createFields = () => fields.map((declared, index) => fieldOf(catalogue, name, declared, index));
  const type = new MessageType(name, createFields, false, catalogue);
  type.expectsFields = fields.some((declared) => declared.required);
  known.set(name, type);
  return type;
}

function fieldOf(catalogue: Catalogue, typeName: string, declared: FieldDescriptor, index: number): Field {
  const { number, name, textName = name, jsonName = camelCase(name), required, defaultText, oneof } = declared;
  const fullName = `${typeName}.${name}`;
  const value = declared.keyType ? entriesOf(catalogue, declared, fullName) : valuesOf(catalogue, declared);
  const repeated = Boolean(declared.repeated || declared.keyType);
  // Spreading `value` would double the time that it takes to rank every type.
  return createField(
    Object.assign(value, {
      index,
      number,
      name,
      textName,
      jsonName,
      fullName,
      repeated,
      defaultText,
      required: required ?? false,
      oneof: oneof ?? -1,
      packed: repeated && value.kind! < Kind.String && !declared.isExpanded,
      implicit: !repeated && !declared.optional && !required && oneof === undefined && !value.child,
    }),
  );
}

/** How the values of `declared` are read. */
function valuesOf(catalogue: Catalogue, declared: FieldDescriptor): Partial<Field> {
  const { type: typeName } = declared;
  if (Object.hasOwn(SCALARS, typeName)) return scalarsOf(typeName, declared);
  const named = catalogue.descriptor(typeName) as MessageDescriptor | EnumDescriptor;
  if (named.kind === 'message') {
    const wire = declared.isGroup ? Wire.StartGroup : Wire.Length;
    return { kind: Kind.Message, wire, typeName, child: messageTypeIn(catalogue, typeName) };
  }
  const { values: enumValues, isClosed: closed = false } = named;
  return { kind: Kind.Enum, wire: Wire.Varint, typeName, enumNames: namesByNumber(enumValues), enumValues, closed };
}

function scalarsOf(typeName: string, { skipsUtf8Check }: FieldDescriptor): Partial<Field> {
  const [kind, wire] = SCALARS[typeName]!;
  return { kind, wire, typeName, mustBeUtf8: kind === Kind.String && !skipsUtf8Check };
}

const enumNames = new WeakMap<object, Map<number, string>>();

/** Filled from the last name to the first, so that the first of several aliases wins. */
function namesByNumber(values: Readonly<Record<string, number>>): Map<number, string> {
  if (enumNames.has(values)) return enumNames.get(values)!;
  const names = new Map<number, string>();
  for (const name of Object.keys(values).reverse()) names.set(values[name]!, name);
  enumNames.set(values, names);
  return names;
}

function entriesOf(catalogue: Catalogue, declared: FieldDescriptor, fullName: string): Partial<Field> {
  const [key, value] = ['key', 'value'].map((name, index) => {
    const names = { name, textName: name, jsonName: name, fullName: `${fullName}.${name}` };
    const reading = index === 0 ? scalarsOf(declared.keyType!, declared) : valuesOf(catalogue, declared);
    return createField({ ...names, ...reading, index, number: index + 1 });
  }) as [Field, Field];
  const entry = new MessageType(`${fullName} entry`, () => [key, value], true);
  return { typeName: `map<${key.typeName}, ${value.typeName}>`, child: entry, isMap: true, closed: value.closed };
}
