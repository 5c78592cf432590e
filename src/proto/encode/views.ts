import protobuf from 'protobufjs/light.js';
import type { Schema } from '../../schema/lookup.ts';
import type { SourceFormat } from './outline.ts';

/** What protobufjs's parsers and encoder generator read of a field. */
export type FieldView = Pick<
  protobuf.Field,
  'name' | 'fullName' | 'id' | 'type' | 'repeated' | 'map' | 'required' | 'packed' | 'delimited' | 'partOf'
> & {
  protoName: string;
  jsonName: string;
  keyType: string | undefined;
  hasPresence: boolean;
  typeDefault: unknown;
  declaringField: protobuf.Field | null;
  resolvedType: protobuf.Type | protobuf.Enum | null;
  parent: protobuf.Type | undefined;
  resolve(): FieldView;
};

/** The property whose elements protobufjs's encoders write out as they are. */
export const UNKNOWN_FIELDS = '$unknowns';

export const ANY = '.google.protobuf.Any';

export interface ViewSettings {
  readonly schema: Schema;
  /** Lets required fields be absent. */
  readonly isPartial?: boolean | undefined;
  /** Called with each reserved name in the text. The format's specification has such a field skipped. */
  readonly onReserved?: ((name: string) => void) | undefined;
}

/**
 * protobufjs's parsers do what the reflection objects tell them, so they are handed views of the real types, changed
 * where the real ones would make them lose or refuse something:
 *
 * - In text, a map is a list of entry messages, which keeps their order and catches a second key in one entry.
 * - In text, a string that need not be UTF-8 is bytes, and every message has the extension `UNKNOWN_FIELDS`.
 * - In JSON, every field has presence, or -0 would be dropped as a default. The real type does the encoding.
 * - An Any finds its type in the whole schema, of which only a part has been built.
 */
export class Views {
  readonly #types = new Map<protobuf.Type, protobuf.Type>();
  readonly #root = {
    resolveAll() {},
    lookup: () => null,
    lookupType: (name: string) => this.named(name) ?? assertKnown(name),
  };
  hasAny = false;
  hasRequired = false;

  constructor(
    readonly format: SourceFormat,
    readonly settings: ViewSettings,
  ) {}

  named(fullName: string): protobuf.Type | undefined {
    const type = this.settings.schema.exactType(fullName);
    return type && this.of(type.reflection!);
  }

  of(type: protobuf.Type): protobuf.Type {
    const known = this.#types.get(type);
    if (known) return known;
    this.hasAny ||= type.fullName === ANY;
    this.hasRequired ||= type.fieldsArray.some((field) => field.required);
    const fields: FieldView[] = [];
    const view = this.#view(type.fullName, fields, type);
    this.#types.set(type, view);
    for (const field of type.fieldsArray) fields.push(this.#field(field.resolve(), view));
    if (this.format === 'json') Object.assign(view.fields, { value: fields.find(({ name }) => name === 'value') });
    return view;
  }

  /** A message with one field named `v` that holds one value of `field`, for trying a value by itself. */
  holder(field: FieldView): protobuf.Type {
    return this.#view('.', [singular(field, 'v', 1)]);
  }

  #field(field: protobuf.Field, parent: protobuf.Type): FieldView {
    const isText = this.format === 'text';
    const { id, fullName, repeated, map, packed, delimited, partOf, typeDefault, declaringField, resolvedType } = field;
    const protoName = field.protoName ?? field.name;
    const features = (field as unknown as { _features: { utf8_validation?: string } })._features;
    const typeOf = (type: string) =>
      isText && type === 'string' && features.utf8_validation !== 'VERIFY' ? 'bytes' : type;
    const view: FieldView = {
      name: isText ? protoName : field.name,
      protoName,
      jsonName: field.jsonName ?? protoName,
      type: typeOf(field.type),
      keyType: field instanceof protobuf.MapField ? typeOf(field.keyType) : undefined,
      required: field.required && !this.settings.isPartial,
      hasPresence: !isText || Boolean(field.hasPresence),
      resolvedType: resolvedType instanceof protobuf.Type ? this.of(resolvedType) : resolvedType,
      ...{ id, fullName, repeated, map, packed, delimited, partOf, typeDefault, declaringField, parent },
      resolve: itself,
    };
    if (!isText || !map) return view;
    const entry = this.#view(fullName, [keyOf(view), singular(view, 'value', 2)]);
    return { ...view, map: false, repeated: true, type: 'entry', resolvedType: entry };
  }

  #view(fullName: string, fields: FieldView[], real?: protobuf.Type): protobuf.Type {
    let encode: protobuf.Type['encode'] | undefined;
    const members = {
      name: fullName.slice(fullName.lastIndexOf('.') + 1),
      fullName,
      root: this.#root,
      fields: {},
      fieldsArray: fields,
      _fieldsArray: fields,
      create: (object: object) => object,
      get: (name: string) =>
        real && name === `.${UNKNOWN_FIELDS}` ? unknownFields(view) : fields.find((field) => field.name === name),
      isReservedName: (name: string) => {
        const isReserved = real?.isReservedName(name) ?? false;
        if (isReserved) this.settings.onReserved?.(name);
        return isReserved;
      },
      encode: (...args: Parameters<protobuf.Type['encode']>) => {
        encode ??= real && this.format === 'json' ? real.setup().encode.bind(real) : encoderFor(view);
        view.encode = encode;
        return encode(...args);
      },
    };
    const view: protobuf.Type = Object.create(protobuf.Type.prototype, Object.getOwnPropertyDescriptors(members));
    return view;
  }
}

export function fieldsOf(view: protobuf.Type): readonly FieldView[] {
  return view.fieldsArray as unknown as FieldView[];
}

export function keyOf(map: FieldView): FieldView {
  return { ...singular(map, 'key', 1), type: map.keyType!, resolvedType: null };
}

/** A stand-in field for a message that no field holds. */
export function holding(type: protobuf.Type): FieldView {
  return { type: type.name, resolvedType: type, resolve: itself } as FieldView;
}

function singular(field: FieldView, name: string, id: number): FieldView {
  const names = { name, protoName: name, jsonName: name };
  const plain = { repeated: false, map: false, required: false, delimited: false, partOf: null, declaringField: null };
  return { ...field, ...names, ...plain, id, hasPresence: true };
}

function unknownFields(parent: protobuf.Type): Partial<FieldView> {
  return { name: UNKNOWN_FIELDS, type: 'bytes', repeated: true, parent, resolve: itself };
}

function encoderFor(view: protobuf.Type): protobuf.Type['encode'] {
  const types = view.fieldsArray.map((field) => field.resolvedType);
  return protobuf.encoder(view)({ Writer: protobuf.Writer, types, util: protobuf.util }) as protobuf.Type['encode'];
}

function itself(this: FieldView): FieldView {
  return this;
}

function assertKnown(name: string): never {
  throw new Error(`unknown type ${name}`);
}
