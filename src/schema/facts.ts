// What a reader of wire bytes needs from protobufjs's reflection, as plain data. The build works it out for the
// built-in types, because making their reflection objects takes longer than printing a small message does.
import protobuf from 'protobufjs/light.js';
import { type Declaration, declaredIn, nameOf } from './declaration.ts';

export type Facts =
  | { readonly kind: 'message'; readonly fields: readonly FieldFacts[] }
  | { readonly kind: 'enum'; readonly values: Readonly<Record<string, number>>; readonly isClosed: boolean }
  | { readonly kind: 'service' };

/** A flag that is not set is left out, which keeps the compiled table small. */
type Flag = true | undefined;

export interface FieldFacts {
  readonly number: number;
  /** As in the .proto file. An extension goes by its full name in brackets. */
  readonly name: string;
  /** These two are left out where they equal `name`. */
  readonly textName?: string | undefined;
  readonly jsonName?: string | undefined;
  /** Such as `int64` or `tensorflow.Event`. Of a map, the type of its values. */
  readonly type: string;
  readonly keyType?: string | undefined;
  /** What `type` names, unless that is a scalar. */
  readonly holds?: 'message' | 'group' | 'enum' | undefined;
  readonly repeated?: Flag;
  readonly required?: Flag;
  readonly hasPresence?: Flag;
  /** Set where its strings may hold any bytes. */
  readonly skipsUtf8Check?: Flag;
  /** Which of its message's oneofs it belongs to, if that has other fields too. */
  readonly oneof?: number | undefined;
}

/** A set of declarations that refer only to each other, by full name. */
export interface Catalogue {
  /** Only for a name that is declared. */
  facts(fullName: string): Facts;
  declaration(fullName: string): Declaration | undefined;
}

const catalogues = new WeakMap<protobuf.Root, Catalogue>();

export function catalogueOf(root: protobuf.Root): Catalogue {
  const declaration = (fullName: string) => declaredIn(root, fullName.split('.'));
  const facts = (fullName: string) => factsOf(declaration(fullName)!);
  if (!catalogues.has(root)) catalogues.set(root, { declaration, facts });
  return catalogues.get(root)!;
}

/** A message's fields come in order of number. */
export function factsOf(declaration: Declaration): Facts {
  if (declaration instanceof protobuf.Type) {
    const fields = declaration.fieldsArray.toSorted((a, b) => a.id - b.id);
    return { kind: 'message', fields: fields.map((field) => fieldFacts(declaration, field)) };
  }
  if (!(declaration instanceof protobuf.Enum)) return { kind: 'service' };
  return { kind: 'enum', values: declaration.values, isClosed: featuresOf(declaration).enum_type === 'CLOSED' };
}

function fieldFacts(message: protobuf.Type, field: protobuf.Field): FieldFacts {
  field.resolve();
  const { resolvedType, partOf } = field;
  const framing = field.delimited && !field.map ? 'group' : 'message';
  const flag = (isSet: unknown): Flag => (isSet ? true : undefined);
  return {
    number: field.id,
    ...namesOf(field),
    type: resolvedType ? nameOf(resolvedType) : field.type,
    keyType: field instanceof protobuf.MapField ? field.keyType : undefined,
    holds: resolvedType instanceof protobuf.Type ? framing : resolvedType ? 'enum' : undefined,
    repeated: flag(field.repeated || field.map),
    required: flag(field.required),
    hasPresence: flag(field.hasPresence),
    skipsUtf8Check: flag(featuresOf(field.declaringField ?? field).utf8_validation !== 'VERIFY'),
    oneof: partOf && partOf.oneof.length > 1 ? message.oneofsArray.indexOf(partOf) : undefined,
  };
}

function namesOf(field: protobuf.Field): Pick<FieldFacts, 'name' | 'textName' | 'jsonName'> {
  const declared = field.declaringField ?? field;
  declared.resolve();
  const { parent, resolvedType, protoName: name = declared.name, jsonName } = declared;
  if (field.declaringField) return { name: `[${`${parent?.fullName}.${name}`.slice(1)}]` };
  const isGroup = field.delimited && resolvedType?.parent === parent && resolvedType.name.toLowerCase() === name;
  return {
    name,
    textName: isGroup ? resolvedType.name : undefined,
    jsonName: jsonName === name ? undefined : jsonName,
  };
}

/** protobufjs resolves the features of every edition, proto2 and proto3 included, but declares no type for them. */
function featuresOf(object: protobuf.ReflectionObject): Record<string, string | undefined> {
  return (object as unknown as { _features: Record<string, string> })._features;
}
