import protobuf from 'protobufjs/light.js';
import { Wire } from '../../common/cursor.ts';

/** What a field holds, as far as reading and printing tell types apart. */
export enum Kind {
  Int32,
  Uint32,
  Sint32,
  Enum,
  Float,
  Int64,
  Uint64,
  Sint64,
  Bool,
  Double,
  String,
  Bytes,
  Message,
}

const SCALAR_KINDS: Readonly<Record<string, Kind>> = {
  int32: Kind.Int32,
  sfixed32: Kind.Int32,
  uint32: Kind.Uint32,
  fixed32: Kind.Uint32,
  sint32: Kind.Sint32,
  float: Kind.Float,
  int64: Kind.Int64,
  sfixed64: Kind.Int64,
  uint64: Kind.Uint64,
  fixed64: Kind.Uint64,
  sint64: Kind.Sint64,
  bool: Kind.Bool,
  double: Kind.Double,
  string: Kind.String,
  bytes: Kind.Bytes,
};

/** One field, with everything the inner loops ask about worked out in advance. */
export interface Slot {
  /** Unique in the process, so that a printer can keep a table of its own by slot. */
  readonly id: number;
  /** Position among its message's fields, which are in order of number. */
  readonly index: number;
  readonly number: number;
  /** As in the .proto file. An extension goes by its full name in brackets. */
  readonly name: string;
  /** Differs from `name` for a group, which text format calls by its type. */
  readonly textName: string;
  readonly jsonName: string;
  /** Such as `tensorflow.Event.wall_time`. */
  readonly fullName: string;
  /** Such as `int64` or `tensorflow.Event`. */
  readonly typeName: string;
  readonly kind: Kind;
  /** The wire type of one value. A list of numbers may also come packed. */
  readonly wire: Wire;
  readonly repeated: boolean;
  readonly required: boolean;
  /** Whether a zero value is the same as none. */
  readonly implicit: boolean;
  /** Which of its message's oneofs it belongs to, or -1. */
  readonly oneof: number;
  /** Set for a message, a group, or the entries of a map. */
  readonly child: Layout | undefined;
  readonly isMap: boolean;
  readonly enumNames: ReadonlyMap<number, string> | undefined;
  /** Holds a closed enum, itself or as a map's values. Such an enum makes an unknown field of a number it lacks. */
  readonly closed: boolean;
  readonly mustBeUtf8: boolean;
}

/** Tags below this are looked up in an array. */
const DENSE_TAGS = 4096;

const UNWRAPPED = /^google\.protobuf\.(Struct|(List|Double|Float|U?Int(32|64)|Bool|String|Bytes)?Value)$/;

/** A message type, or the entry of a map, arranged for reading by tag. Its fields are worked out on first use. */
export class Layout {
  /** Stands for a message of this type that is no field of another. Its number is 0. */
  readonly root: Slot;
  /** Whether it is one of the `google.protobuf` types, some of which have a JSON form of their own. */
  readonly isWellKnown: boolean;
  /** Whether JSON writes it as the value of its one field. */
  isUnwrapped: boolean;
  /** Whether an absent field matters: it is required, or it is the key or value of a map entry. */
  readonly expectsFields: boolean;
  private short: string | undefined = undefined;
  private built: readonly Slot[] | undefined = undefined;
  private readonly dense: (Slot | undefined)[] = [];
  private sparse: Map<number, Slot> | undefined = undefined;

  constructor(
    readonly name: string,
    private readonly createSlots: () => readonly Slot[],
    readonly isMapEntry = false,
    readonly type?: protobuf.Type,
  ) {
    this.isWellKnown = name.startsWith('google.protobuf.');
    this.isUnwrapped = this.isWellKnown && UNWRAPPED.test(name);
    this.expectsFields = isMapEntry || (type?.fieldsArray.some((field) => field.required) ?? false);
    this.root = createSlot({ typeName: name, child: this });
  }

  /** The name without its package. */
  get shortName(): string {
    this.short ??= this.name.replace(/^([a-z][^.]*\.)+/, '');
    return this.short;
  }

  /** In order of number. */
  get slots(): readonly Slot[] {
    return this.built ?? this.build();
  }

  /** The field that a tag belongs to. A known number with the wrong wire type is an unknown field. */
  find(tag: number): Slot | undefined {
    return tag >= 0 && tag < this.dense.length ? this.dense[tag] : this.findRarer(tag);
  }

  private findRarer(tag: number): Slot | undefined {
    if (this.built) return this.sparse?.get(tag);
    this.build();
    return this.find(tag);
  }

  private build(): readonly Slot[] {
    this.built = this.createSlots();
    for (const slot of this.built) {
      this.index((slot.number << 3) | slot.wire, slot);
      if (slot.repeated && slot.kind < Kind.String) this.index((slot.number << 3) | Wire.Length, slot);
    }
    return this.built;
  }

  private index(tag: number, slot: Slot): void {
    if (tag < 0 || tag >= DENSE_TAGS) {
      this.sparse ??= new Map();
      this.sparse.set(tag, slot);
      return;
    }
    while (this.dense.length <= tag) this.dense.push(undefined);
    this.dense[tag] = slot;
  }
}

let slotCount = 0;
const layouts = new WeakMap<protobuf.Type, Layout>();

/** A message of no known type, in which every field is unknown. */
export const UNTYPED = new Layout('message', () => []);

export function layoutOf(type: protobuf.Type): Layout {
  let layout = layouts.get(type);
  if (layout) return layout;
  const name = type.fullName.slice(1);
  const fields = () => type.fieldsArray.toSorted((a, b) => a.id - b.id);
  layout = new Layout(name, () => fields().map((field, index) => slotOf(type, name, field, index)), false, type);
  layouts.set(type, layout);
  return layout;
}

function slotOf(type: protobuf.Type, typeName: string, field: protobuf.Field, index: number): Slot {
  field.resolve();
  const names = namesOf(field);
  const fullName = `${typeName}.${names.name}`;
  const value = field instanceof protobuf.MapField ? entriesOf(field, fullName) : valuesOf(field, field.type);
  const repeated = field.repeated || field.map;
  return createSlot(
    Object.assign(value, names, {
      index,
      number: field.id,
      fullName,
      repeated,
      required: field.required,
      implicit: !repeated && !field.hasPresence && !value.child,
      oneof: field.partOf && field.partOf.oneof.length > 1 ? type.oneofsArray.indexOf(field.partOf) : -1,
    }),
  );
}

/** A message that has no field but `slot`, for printing that field by itself. */
export function layoutAround(slot: Slot): Layout {
  const layout = new Layout(slot.fullName, () => [createSlot({ ...slot, index: 0 })]);
  layout.isUnwrapped = true;
  return layout;
}

function namesOf(field: protobuf.Field): Pick<Slot, 'name' | 'textName' | 'jsonName'> {
  const declared = field.declaringField ?? field;
  declared.resolve();
  const { parent, resolvedType, protoName: name = declared.name, jsonName = name } = declared;
  if (field.declaringField) {
    const bracketed = `[${`${parent?.fullName}.${name}`.slice(1)}]`;
    return { name: bracketed, textName: bracketed, jsonName: bracketed };
  }
  const isGroup = field.delimited && resolvedType?.parent === parent && resolvedType.name.toLowerCase() === name;
  return { name, textName: isGroup ? resolvedType.name : name, jsonName };
}

/** How the values of `field` are read, or its keys when `typeName` is their type. */
function valuesOf(field: protobuf.Field, typeName: string): Partial<Slot> {
  const resolved = typeName === field.type ? field.resolvedType : null;
  if (resolved instanceof protobuf.Type) {
    const wire = field.delimited && !field.map ? Wire.StartGroup : Wire.Length;
    return { kind: Kind.Message, wire, typeName: resolved.fullName.slice(1), child: layoutOf(resolved) };
  }
  if (resolved instanceof protobuf.Enum) {
    return {
      kind: Kind.Enum,
      wire: Wire.Varint,
      typeName: resolved.fullName.slice(1),
      enumNames: namesByNumber(resolved),
      closed: featuresOf(resolved).enum_type === 'CLOSED',
    };
  }
  return {
    kind: SCALAR_KINDS[typeName]!,
    wire: (protobuf.types.basic as Record<string, Wire>)[typeName]!,
    typeName,
    mustBeUtf8: typeName === 'string' && featuresOf(field.declaringField ?? field).utf8_validation === 'VERIFY',
  };
}

const enumNames = new WeakMap<protobuf.Enum, Map<number, string>>();

/** Filled from the last name to the first, so that the first of several aliases wins. */
function namesByNumber(type: protobuf.Enum): Map<number, string> {
  if (enumNames.has(type)) return enumNames.get(type)!;
  const names = new Map<number, string>();
  for (const name of Object.keys(type.values).reverse()) names.set(type.values[name]!, name);
  enumNames.set(type, names);
  return names;
}

function entriesOf(field: protobuf.MapField, fullName: string): Partial<Slot> {
  const map = field as unknown as protobuf.Field;
  const [key, value] = ['key', 'value'].map((name, index) => {
    const names = { name, textName: name, jsonName: name, fullName: `${fullName}.${name}` };
    return createSlot({ ...names, ...valuesOf(map, index ? field.type : field.keyType), index, number: index + 1 });
  }) as [Slot, Slot];
  const entry = new Layout(`${fullName} entry`, () => [key, value], true);
  return { typeName: `map<${key.typeName}, ${value.typeName}>`, child: entry, isMap: true, closed: value.closed };
}

/** protobufjs resolves the features of every edition, proto2 and proto3 included, but declares no type for them. */
function featuresOf(object: protobuf.ReflectionObject): Record<string, string | undefined> {
  return (object as unknown as { _features: Record<string, string> })._features;
}

/** Every slot is made here, so that all have one shape and the inner loops stay monomorphic. */
function createSlot(given: Partial<Slot>): Slot {
  return {
    id: slotCount++,
    index: given.index ?? 0,
    number: given.number ?? 0,
    name: given.name ?? '',
    textName: given.textName ?? '',
    jsonName: given.jsonName ?? '',
    fullName: given.fullName ?? '',
    typeName: given.typeName ?? '',
    kind: given.kind ?? Kind.Message,
    wire: given.wire ?? Wire.Length,
    repeated: given.repeated ?? false,
    required: given.required ?? false,
    implicit: given.implicit ?? false,
    oneof: given.oneof ?? -1,
    child: given.child,
    isMap: given.isMap ?? false,
    enumNames: given.enumNames,
    closed: given.closed ?? false,
    mustBeUtf8: given.mustBeUtf8 ?? false,
  };
}
