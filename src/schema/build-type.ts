// Makes the layout of a message from the facts of its fields.
import type protobuf from 'protobufjs/light.js';
import { Wire } from '../base/cursor.ts';
import { nameOf } from './declaration.ts';
import type { Catalogue, Facts, FieldFacts } from './facts.ts';
import { createSlot, Kind, Layout, type Slot } from './message-type.ts';
import { catalogueAround } from './registry.ts';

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

const layouts = new WeakMap<Catalogue, Map<string, Layout>>();
const layoutsByType = new WeakMap<protobuf.Type, Layout>();

export function layoutOf(type: protobuf.Type): Layout {
  if (!layoutsByType.has(type)) layoutsByType.set(type, layoutIn(catalogueAround(type), nameOf(type)));
  return layoutsByType.get(type)!;
}

/** `name` must be the full name of a message in `catalogue`. */
export function layoutIn(catalogue: Catalogue, name: string): Layout {
  if (!layouts.has(catalogue)) layouts.set(catalogue, new Map());
  const known = layouts.get(catalogue)!;
  if (known.has(name)) return known.get(name)!;
  const { fields } = catalogue.facts(name) as Extract<Facts, { kind: 'message' }>;
  const createSlots = () => fields.map((field, index) => slotOf(catalogue, name, field, index));
  const layout = new Layout(name, createSlots, false, catalogue);
  layout.expectsFields = fields.some((field) => field.required);
  known.set(name, layout);
  return layout;
}

function slotOf(catalogue: Catalogue, typeName: string, field: FieldFacts, index: number): Slot {
  const { number, name, textName = name, jsonName = name, repeated = false, required = false, oneof = -1 } = field;
  const fullName = `${typeName}.${name}`;
  const value = field.keyType ? entriesOf(catalogue, field, fullName) : valuesOf(catalogue, field);
  const implicit = !repeated && !field.hasPresence && !value.child;
  return createSlot(
    Object.assign(value, { index, number, name, textName, jsonName, fullName, repeated, required, implicit, oneof }),
  );
}

/** How the values of `field` are read. */
function valuesOf(catalogue: Catalogue, field: FieldFacts): Partial<Slot> {
  const { type: typeName, holds } = field;
  if (holds === undefined) return scalarsOf(typeName, field);
  if (holds !== 'enum') {
    const wire = holds === 'group' ? Wire.StartGroup : Wire.Length;
    return { kind: Kind.Message, wire, typeName, child: layoutIn(catalogue, typeName) };
  }
  const { values, isClosed } = catalogue.facts(typeName) as Extract<Facts, { kind: 'enum' }>;
  return { kind: Kind.Enum, wire: Wire.Varint, typeName, enumNames: namesByNumber(values), closed: isClosed };
}

function scalarsOf(typeName: string, { skipsUtf8Check }: FieldFacts): Partial<Slot> {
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

function entriesOf(catalogue: Catalogue, field: FieldFacts, fullName: string): Partial<Slot> {
  const [key, value] = ['key', 'value'].map((name, index) => {
    const names = { name, textName: name, jsonName: name, fullName: `${fullName}.${name}` };
    const reading = index === 0 ? scalarsOf(field.keyType!, field) : valuesOf(catalogue, field);
    return createSlot({ ...names, ...reading, index, number: index + 1 });
  }) as [Slot, Slot];
  const entry = new Layout(`${fullName} entry`, () => [key, value], true);
  return { typeName: `map<${key.typeName}, ${value.typeName}>`, child: entry, isMap: true, closed: value.closed };
}
