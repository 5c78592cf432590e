// What a .proto file declares, as plain data. The build stores it for the built-in types, so that reading and writing
// them never loads protobufjs. A property that has its usual value is left out, which keeps that table small.

export type Descriptor = MessageDescriptor | EnumDescriptor | ServiceDescriptor;
export type DeclarationKind = Descriptor['kind'];

type Flag = true | undefined;

interface Declared {
  /** Set for a built-in declaration from outside protos/tensorflow. It loses any clash of short names. */
  readonly isRelated?: Flag;
}

export interface MessageDescriptor extends Declared {
  readonly kind: 'message';
  /** In order of number. */
  readonly fields: readonly FieldDescriptor[];
  readonly isProto2?: Flag;
  readonly oneofs?: readonly string[] | undefined;
  /** Names, and ranges of numbers with both ends included. */
  readonly reserved?: readonly (string | readonly [number, number])[] | undefined;
}

export interface FieldDescriptor {
  readonly number: number;
  /** As in the .proto file. An extension goes by its full name in brackets. */
  readonly name: string;
  /** Such as `int64` or `tensorflow.Event`. Of a map, the type of its values. */
  readonly type: string;
  readonly keyType?: string | undefined;
  /** Left out where it equals `name`. */
  readonly textName?: string | undefined;
  /** Left out where it equals `camelCase(name)`. */
  readonly jsonName?: string | undefined;
  readonly repeated?: Flag;
  readonly required?: Flag;
  /** Set for a scalar outside any oneof whose zero differs from no value. */
  readonly optional?: Flag;
  /** Set for a list of numbers that is not packed. */
  readonly isExpanded?: Flag;
  readonly isGroup?: Flag;
  /** Set where its strings may hold any bytes. */
  readonly skipsUtf8Check?: Flag;
  /** An index into its message's `oneofs`. */
  readonly oneof?: number | undefined;
  readonly defaultText?: string | undefined;
}

export interface EnumDescriptor extends Declared {
  readonly kind: 'enum';
  readonly values: Readonly<Record<string, number>>;
  readonly isClosed?: Flag;
}

export interface ServiceDescriptor extends Declared {
  readonly kind: 'service';
  readonly methods: readonly MethodDescriptor[];
}

export interface MethodDescriptor {
  readonly name: string;
  /** Full names of messages. */
  readonly requestType: string;
  readonly responseType: string;
  readonly requestStream?: Flag;
  readonly responseStream?: Flag;
}

/** A set of declarations that refer only to each other, by full name. */
export interface Catalogue {
  descriptor(fullName: string): Descriptor | undefined;
  /** The protobufjs object for a name. */
  declaration(fullName: string): unknown;
  /** What the .proto file says above a declaration, or above the field or method `member` of it. */
  comment?(fullName: string, member?: string): string | undefined;
}

/** A field's name in ProtoJSON, unless it states another. */
export function camelCase(name: string): string {
  return name.replace(/_+(.?)/g, (_, letter: string) => letter.toUpperCase());
}
