import type protobuf from 'protobufjs/light.js';
import { Wire } from '../base/cursor.ts';
import type { Catalogue, MessageDescriptor } from './descriptor.ts';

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

/** One field, with everything the inner loops ask about worked out in advance. */
export interface Field {
  /** Unique in the process, so that a printer can keep a table of its own by field. */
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
  /** Whether writers put the list into one run of numbers. Readers take either form. */
  readonly packed: boolean;
  readonly required: boolean;
  /** The default that the .proto file states, spelt as it is there. */
  readonly defaultText: string | undefined;
  /** Whether a zero value is the same as none. */
  readonly implicit: boolean;
  /** Which of its message's oneofs it belongs to, or -1. */
  readonly oneof: number;
  /** Set for a message, a group, or the entries of a map. */
  readonly child: MessageType | undefined;
  readonly isMap: boolean;
  readonly enumNames: ReadonlyMap<number, string> | undefined;
  /** Every name of the enum, aliases too, in the order declared. */
  readonly enumValues: Readonly<Record<string, number>> | undefined;
  /** Holds a closed enum, itself or as a map's values. Such an enum makes an unknown field of a number it lacks. */
  readonly closed: boolean;
  readonly mustBeUtf8: boolean;
}

/** Tags below this are looked up in an array. */
const DENSE_TAGS = 4096;

const UNWRAPPED = /^google\.protobuf\.(Struct|(List|Double|Float|U?Int(32|64)|Bool|String|Bytes)?Value)$/;

/** A message type, or the entry of a map, arranged for reading by tag. Its fields are worked out on first use. */
export class MessageType {
  /** Stands for a message of this type that is no field of another. Its number is 0. */
  readonly root: Field;
  /** Whether it is one of the `google.protobuf` types, some of which have a JSON form of their own. */
  readonly isWellKnown: boolean;
  /** Whether JSON writes it as the value of its one field. */
  isUnwrapped: boolean;
  /** Whether an absent field matters: it is required, or it is the key or value of a map entry. */
  expectsFields: boolean;
  private declared: protobuf.Type | undefined = undefined;
  private short: string | undefined = undefined;
  private built: readonly Field[] | undefined = undefined;
  private readonly dense: (Field | undefined)[] = [];
  private sparse: Map<number, Field> | undefined = undefined;

  constructor(
    readonly name: string,
    private readonly createFields: () => readonly Field[],
    readonly isMapEntry = false,
    private readonly catalogue?: Catalogue,
  ) {
    this.isWellKnown = name.startsWith('google.protobuf.');
    this.isUnwrapped = this.isWellKnown && UNWRAPPED.test(name);
    this.expectsFields = isMapEntry;
    this.root = createField({ typeName: name, child: this });
  }

  /** The protobufjs type that src/rpc sends objects with. Asking loads the library. A map's entry has none. */
  get reflection(): protobuf.Type | undefined {
    this.declared ??= this.catalogue?.declaration(this.name) as protobuf.Type | undefined;
    return this.declared;
  }

  /** Whether it is a built-in type from around TensorFlow's runtime, such as a profile, and so a less likely guess. */
  get isRelated(): boolean {
    return this.descriptor?.isRelated ?? false;
  }

  /** Whether the type reserves this field number or name, as it does for a field that it used to have. */
  isRetired(field: number | string): boolean {
    return (this.descriptor?.reserved ?? []).some((each) =>
      typeof each === 'string' ? each === field : typeof field === 'number' && field >= each[0] && field <= each[1],
    );
  }

  private get descriptor(): MessageDescriptor | undefined {
    return this.catalogue?.descriptor(this.name) as MessageDescriptor | undefined;
  }

  /** The name without its package. */
  get shortName(): string {
    this.short ??= this.name.replace(/^([a-z][^.]*\.)+/, '');
    return this.short;
  }

  /** In order of number. */
  get fields(): readonly Field[] {
    return this.built ?? this.build();
  }

  /** The field that a tag belongs to. A known number with the wrong wire type is an unknown field. */
  find(tag: number): Field | undefined {
    return tag >= 0 && tag < this.dense.length ? this.dense[tag] : this.findRarer(tag);
  }

  private findRarer(tag: number): Field | undefined {
    if (this.built) return this.sparse?.get(tag);
    this.build();
    return this.find(tag);
  }

  private build(): readonly Field[] {
    this.built = this.createFields();
    for (const field of this.built) {
      this.index((field.number << 3) | field.wire, field);
      if (field.repeated && field.kind < Kind.String) this.index((field.number << 3) | Wire.Length, field);
    }
    return this.built;
  }

  private index(tag: number, field: Field): void {
    if (tag < 0 || tag >= DENSE_TAGS) {
      this.sparse ??= new Map();
      this.sparse.set(tag, field);
      return;
    }
    while (this.dense.length <= tag) this.dense.push(undefined);
    this.dense[tag] = field;
  }
}

let fieldCount = 0;

/** A message of no known type, in which every field is unknown. */
export const UNTYPED = new MessageType('message', () => []);

const typesAround = new WeakMap<Field, MessageType>();

/** A message that has no field but `field`, for printing that field by itself. */
export function typeAround(field: Field): MessageType {
  let type = typesAround.get(field);
  if (type) return type;
  type = new MessageType(field.fullName, () => [createField({ ...field, index: 0 })]);
  type.isUnwrapped = true;
  typesAround.set(field, type);
  return type;
}

/** Every field is made here, so that all have one shape and the inner loops stay monomorphic. */
export function createField(given: Partial<Field>): Field {
  return {
    id: fieldCount++,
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
    packed: given.packed ?? false,
    required: given.required ?? false,
    defaultText: given.defaultText,
    implicit: given.implicit ?? false,
    oneof: given.oneof ?? -1,
    child: given.child,
    isMap: given.isMap ?? false,
    enumNames: given.enumNames,
    enumValues: given.enumValues,
    closed: given.closed ?? false,
    mustBeUtf8: given.mustBeUtf8 ?? false,
  };
}
