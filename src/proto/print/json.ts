import type { Cursor } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Out, Piece } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printableJson } from '../../base/text.ts';
import { Kind, type Layout, type Slot } from '../../schema/message-type.ts';
import { layoutNamed, nameInUrl, type TypeSource } from '../../schema/type-source.ts';
import { WireError } from '../binary/check.ts';
import { joinPath } from '../binary/describe-damage.ts';
import type { Survey } from '../binary/validation.ts';
import { type Body, type Visitor, walk, ZERO } from '../binary/walker.ts';
import { writeJsonScalar } from './json-scalars.ts';
import { STRING_FORMS, valuesOf } from './well-known.ts';

interface JsonSettings {
  readonly palette: Palette;
  readonly defaults: boolean;
  readonly protoNames: boolean;
  readonly discardUnknown: boolean;
  readonly schema: TypeSource | undefined;
  /** Surveys the contents of an Any, and throws if they have no JSON form. */
  admit(layout: Layout, bytes: Uint8Array, levels: number): Survey;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const ANY = 'google.protobuf.Any';
const VALUE = 'google.protobuf.Value';

/** A message being written. Frames are kept and used again, one for each depth. */
class Frame {
  slot: Slot | undefined = undefined;
  offset = 0;
  /** No braces and no keys: a map entry, or a type that stands for the value inside it. */
  bare = false;
  /** Whether the next key needs a comma before it. */
  hasMembers = false;
  /** The field written last, and how many of its values have been. */
  last: Slot | undefined = undefined;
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
  private readonly keys: (Piece | undefined)[] = [];
  /** Set while an Any has opened the object that its contents go into. */
  private isInAny = false;

  constructor(
    private readonly out: Out,
    private readonly settings: JsonSettings,
  ) {}

  enter(slot: Slot, body: Body): boolean {
    const layout = slot.child!;
    if (slot.number !== 0) this.member(slot);
    const frame = this.push(slot, layout.isMapEntry || layout.isUnwrapped);
    frame.offset = body.offset;
    if (layout.isWellKnown && (layout.name === ANY || STRING_FORMS.has(layout.name))) {
      this.special(layout, body.contents());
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
    if (frame.bare && frame.last === undefined) this.zeroOf(frame.slot!.child!);
    this.closeList();
    if (!frame.bare) out.byte(CLOSE_OBJECT);
    this.frame = frame.outer!;
  }

  scalar(slot: Slot, value: Cursor): void {
    const { frame, out } = this;
    this.member(slot);
    if (frame.bare) {
      const layout = frame.slot!.child!;
      if (layout.isMapEntry && slot.number === 1 && (slot.kind < Kind.Int64 || slot.kind === Kind.Bool)) {
        out.byte(QUOTE);
        writeJsonScalar(out, slot, value);
        out.byte(QUOTE);
        return;
      }
      if (slot.kind === Kind.Double && layout.name === VALUE && !Number.isFinite(value.double())) {
        throw this.refusal(`wanted a finite number in a Value, but got ${value.double()}`);
      }
    }
    writeJsonScalar(out, slot, value);
  }

  absent(slot: Slot): void {
    if (!slot.repeated || this.frame.last === slot) return;
    this.member(slot);
    this.frame.count = 0;
  }

  unknown(): void {}

  private push(slot: Slot, bare: boolean): Frame {
    this.frame.inner ??= new Frame(this.frame, this.frame.depth + 1);
    const frame = this.frame.inner;
    frame.slot = slot;
    frame.bare = bare;
    frame.hasMembers = false;
    frame.last = undefined;
    this.frame = frame;
    this.out.reserve(0);
    return frame;
  }

  /** Writes whatever goes before a value of `slot`. */
  private member(slot: Slot): void {
    const { frame, out } = this;
    out.reserve(0);
    if (frame.last === slot) {
      if (frame.count++ > 0) out.byte(COMMA);
      return;
    }
    this.closeList();
    if (frame.hasMembers) out.byte(frame.bare ? COLON : COMMA);
    if (!frame.bare) out.put((slot.id < this.keys.length ? this.keys[slot.id] : undefined) ?? this.createKey(slot));
    if (slot.repeated) out.byte(slot.isMap ? OPEN_OBJECT : OPEN_LIST);
    frame.hasMembers = true;
    frame.last = slot;
    frame.count = 1;
  }

  private closeList(): void {
    const { last } = this.frame;
    if (last?.repeated) this.out.byte(last.isMap ? CLOSE_OBJECT : CLOSE_LIST);
  }

  private createKey(slot: Slot): Piece {
    const { palette, protoNames } = this.settings;
    const key = new Piece(`${palette.name(printableJson(protoNames ? slot.name : slot.jsonName))}:`);
    while (this.keys.length <= slot.id) this.keys.push(undefined);
    this.keys[slot.id] = key;
    return key;
  }

  private zeroOf(layout: Layout): void {
    if (layout.name === VALUE) throw this.refusal('wanted a Value of some kind, but it is empty');
    const slot = layout.slots[0]!;
    if (slot.repeated) this.absent(slot);
    else this.scalar(slot, ZERO);
  }

  private special(layout: Layout, bytes: Uint8Array): void {
    if (layout.name === ANY) {
      this.any(...(valuesOf(layout, bytes) as [string, Uint8Array]));
      return;
    }
    this.out.text(printableJson(this.here(() => STRING_FORMS.get(layout.name)!(layout, bytes))));
  }

  private any(typeUrl: string, bytes: Uint8Array): void {
    const { out, settings } = this;
    if (typeUrl === '' && bytes.length === 0) {
      out.text('{}');
      return;
    }
    const layout = layoutNamed(nameInUrl(typeUrl), settings.schema);
    out.text(`{${settings.palette.name('"@type"')}:${printableJson(typeUrl)}`);
    if (!layout) {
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
    // protobufjs gives an absent bytes field as a plain array.
    const contents = bytes.length > 0 ? bytes : new Uint8Array();
    const survey = this.here(() => settings.admit(layout, contents, levels));
    const hasOwnForm = layout.name === ANY || STRING_FORMS.has(layout.name) || layout.isUnwrapped;
    if (hasOwnForm) out.text(`,${settings.palette.name('"value"')}:`);
    this.isInAny = !hasOwnForm;
    walk(survey, this, settings.defaults);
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
      const slot = frame.slot!;
      // Offsets inside an Any count from its contents, so the outermost Any's own is the one to give.
      if (slot.child!.name === ANY) offset = frame.offset;
      if (frame.outer.slot?.isMap) continue;
      names.unshift(slot.repeated && !slot.isMap ? `${slot.name}[${frame.outer.count - 1}]` : slot.name);
    }
    return new WireError({ offset: Math.max(0, offset), path: joinPath(names), reason }, hint);
  }
}
