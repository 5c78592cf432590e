import type { Cursor } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Out, PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printableJson } from '../../base/text.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { nameInUrl, type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { writeFloat32 } from '../../tensor/core/float-text.ts';
import { writeTensorJson } from '../../tensor/formats/json/write-json.ts';
import { decodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { WireError } from '../binary/check.ts';
import { joinPath, keyOfEntry } from '../binary/describe-damage.ts';
import { ANY, TENSOR } from '../binary/embedded.ts';
import type { Validation } from '../binary/validation.ts';
import { isUnknown } from '../binary/values.ts';
import { type Body, type Visitor, walk, ZERO } from '../binary/walker.ts';
import { anyPath, itemPath } from '../path/syntax.ts';
import { writeShortestDouble } from './floats.ts';
import { writeScalar } from './scalars.ts';
import { writeBase64, writeJsonString } from './strings.ts';
import { anyParts, STRING_FORMS } from './well-known.ts';

interface JsonSettings {
  readonly palette: Palette;
  readonly defaults: boolean;
  readonly protoNames: boolean;
  readonly discardUnknown: boolean;
  readonly tensorValues: boolean;
  readonly schema: TypeSource | undefined;
  /** Validates the contents of an Any, and throws if they have no JSON form. */
  admit(type: MessageType, bytes: Uint8Array, levels: number): Validation;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const VALUE = 'google.protobuf.Value';

/** A message being written. Frames are kept and used again, one for each depth. */
class Frame {
  field: Field | undefined = undefined;
  offset = 0;
  /** Of a map entry whose value may be refused: its contents, for the key in the error's path. */
  entry: Uint8Array | undefined = undefined;
  /** No braces and no keys: a map entry, or a type that stands for the value inside it. */
  bare = false;
  /** Whether the next key needs a comma before it. */
  hasMembers = false;
  /** The field written last, and how many of its values have been. */
  last: Field | undefined = undefined;
  count = 0;
  inner: Frame | undefined = undefined;

  constructor(
    readonly outer: Frame | undefined,
    readonly depth: number,
  ) {}
}

/** ProtoJSON on one line. Only a well-known type can make it throw. */
export class JsonPrinter implements Visitor {
  private frame = new Frame(undefined, -1);
  private readonly keys: (PackedText | undefined)[] = [];
  /** Set while an Any has opened the object that its contents go into. */
  private isInAny = false;

  constructor(
    private readonly out: Out,
    private readonly settings: JsonSettings,
  ) {}

  enter(field: Field, body: Body): boolean {
    const type = field.child!;
    if (field.number !== 0) this.member(field);
    const frame = this.push(field, type.isMapEntry || type.isUnwrapped);
    frame.offset = body.offset;
    if (field.isMap && body.hasWellKnown) frame.entry = body.contents();
    if (type.isWellKnown && (type.name === ANY || STRING_FORMS.has(type.name))) {
      this.special(type, body.contents());
      this.frame = frame.outer!;
      return false;
    }
    if (this.settings.tensorValues && type.name === TENSOR && !this.isInAny && this.tensor(body.contents())) {
      this.frame = frame.outer!;
      return false;
    }
    if (this.isInAny) {
      this.isInAny = false;
      frame.hasMembers = true;
    } else if (!frame.bare) this.out.byte(OPEN_OBJECT);
    return true;
  }

  leave(): void {
    const { frame, out } = this;
    out.reserve(0);
    if (frame.bare && frame.last === undefined) this.zeroOf(frame.field!.child!);
    this.closeList();
    if (!frame.bare) out.byte(CLOSE_OBJECT);
    this.frame = frame.outer!;
  }

  scalar(field: Field, value: Cursor): void {
    const { frame, out } = this;
    this.member(field);
    if (frame.bare) {
      const type = frame.field!.child!;
      if (type.isMapEntry && field.number === 1 && (field.kind < Kind.Int64 || field.kind === Kind.Bool)) {
        out.byte(QUOTE);
        writeJsonScalar(out, field, value);
        out.byte(QUOTE);
        return;
      }
      if (field.kind === Kind.Double && type.name === VALUE && !Number.isFinite(value.double())) {
        throw this.refusal(`wanted a finite number in a Value, but got ${value.double()}`);
      }
    }
    writeJsonScalar(out, field, value);
  }

  absent(field: Field): void {
    if (!field.repeated || this.frame.last === field) return;
    this.member(field);
    this.frame.count = 0;
  }

  unknown(): void {}

  private push(field: Field, bare: boolean): Frame {
    this.frame.inner ??= new Frame(this.frame, this.frame.depth + 1);
    const frame = this.frame.inner;
    frame.field = field;
    frame.bare = bare;
    frame.hasMembers = false;
    frame.last = undefined;
    this.frame = frame;
    this.out.reserve(0);
    return frame;
  }

  /** Writes whatever goes before a value of `field`. */
  private member(field: Field): void {
    const { frame, out } = this;
    out.reserve(0);
    if (frame.last === field) {
      if (frame.count++ > 0) out.byte(COMMA);
      return;
    }
    this.closeList();
    if (frame.hasMembers) out.byte(frame.bare ? COLON : COMMA);
    if (!frame.bare) out.put((field.id < this.keys.length ? this.keys[field.id] : undefined) ?? this.createKey(field));
    if (field.repeated) out.byte(field.isMap ? OPEN_OBJECT : OPEN_LIST);
    frame.hasMembers = true;
    frame.last = field;
    frame.count = 1;
  }

  private closeList(): void {
    const { last } = this.frame;
    if (last?.repeated) this.out.byte(last.isMap ? CLOSE_OBJECT : CLOSE_LIST);
  }

  private createKey(field: Field): PackedText {
    const { palette, protoNames } = this.settings;
    const key = new PackedText(`${palette.name(printableJson(protoNames ? field.name : field.jsonName))}:`);
    while (this.keys.length <= field.id) this.keys.push(undefined);
    this.keys[field.id] = key;
    return key;
  }

  private zeroOf(type: MessageType): void {
    if (type.name === VALUE) throw this.refusal('wanted a Value of some kind, but it is empty');
    const field = type.fields[0]!;
    if (field.repeated) this.absent(field);
    else this.scalar(field, ZERO);
  }

  /** Writes nothing, and returns false, for a TensorProto that is no valid tensor or that is too large to expand. */
  private tensor(bytes: Uint8Array): boolean {
    try {
      writeTensorJson(decodeTensor(bytes), this.out);
      return true;
    } catch (error) {
      if (error instanceof TfwireError && error.kind === 'input') return false;
      throw error;
    }
  }

  private special(type: MessageType, bytes: Uint8Array): void {
    if (type.name === ANY) {
      this.any(...anyParts(type, bytes));
      return;
    }
    this.out.text(printableJson(this.here(() => STRING_FORMS.get(type.name)!(type, bytes))));
  }

  private any(typeUrl: string, bytes: Uint8Array): void {
    const { out, settings } = this;
    if (typeUrl === '' && bytes.length === 0) {
      out.text('{}');
      return;
    }
    const type = typeNamed(nameInUrl(typeUrl), settings.schema);
    out.text(`{${settings.palette.name('"@type"')}:${printableJson(typeUrl)}`);
    if (!type) {
      if (!settings.discardUnknown) {
        const hint =
          'add the type with --schema, see the bytes with --format text, or drop them with --discard-unknown';
        throw this.refusal(`an Any holds the unknown type ${printableJson(typeUrl)}, which has no JSON form`, hint);
      }
      out.byte(CLOSE_OBJECT);
      return;
    }
    const levels = MAX_NESTING - this.frame.depth;
    if (levels < 0) throw this.refusal(`messages are nested deeper than the limit of ${MAX_NESTING}`);
    const validation = this.here(() => settings.admit(type, bytes, levels));
    const hasOwnForm = type.name === ANY || STRING_FORMS.has(type.name) || type.isUnwrapped;
    if (hasOwnForm) out.text(`,${settings.palette.name('"value"')}:`);
    this.isInAny = !hasOwnForm;
    walk(validation, this, settings.defaults);
    if (hasOwnForm) out.byte(CLOSE_OBJECT);
  }

  /** Runs `work`, adding the place of the message being written to any error. */
  private here<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof TfwireError ? this.refusal(error.message, error.hint) : error;
    }
  }

  private refusal(reason: string, hint = '--format text shows it as it is'): TfwireError {
    const names: string[] = [];
    let { offset } = this.frame;
    for (let frame = this.frame; frame.outer; frame = frame.outer) {
      const field = frame.field!;
      const holder = frame.outer.field;
      // Offsets inside an Any count from its contents, so the outermost Any's own is the one to give.
      if (field.child!.name === ANY) offset = frame.offset;
      if (holder?.isMap) continue;
      if (field.number === 0) names.unshift(holder ? anyPath('', field.typeName) : '');
      else if (field.isMap) names.unshift(itemPath(field.name, keyOfEntry(field, frame.entry!)!));
      else names.unshift(field.repeated ? itemPath(field.name, frame.outer.count - 1) : field.name);
    }
    return new WireError({ offset: Math.max(0, offset), path: joinPath(names), reason }, hint);
  }
}

/** Writes one value as ProtoJSON spells it. */
export function writeJsonScalar(out: Out, field: Field, value: Cursor): void {
  const { kind } = field;
  if (kind === Kind.String) writeJsonString(out, value);
  else if (kind === Kind.Float || kind === Kind.Double) {
    const number = kind === Kind.Float ? value.float() : value.double();
    if (!Number.isFinite(number)) out.text(`"${number}"`);
    else if (kind === Kind.Float) writeFloat32(out, number);
    else writeShortestDouble(out, number);
  } else if (kind === Kind.Enum && field.typeName === 'google.protobuf.NullValue') out.text('null');
  else if (kind === Kind.Bool || (kind < Kind.Int64 && !field.enumNames?.has(value.low) && !isUnknown(field)))
    writeScalar(out, field, value);
  else {
    out.byte(QUOTE);
    if (kind === Kind.Bytes) writeBase64(out, value);
    else writeScalar(out, field, value);
    out.byte(QUOTE);
  }
}
