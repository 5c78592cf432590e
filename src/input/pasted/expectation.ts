import { sourceOf } from '../../base/bytes.ts';
import { Cursor } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { fitsType } from '../../proto/binary/check.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { detectFraming, FRAME_FORMATS, type FramingChoice } from '../frames/read.ts';
import { FrameSplitter } from '../frames/split.ts';
import type { Reading } from './reading.ts';

/** What the input should hold. Where text can be read in several ways, this tells which is meant. */
export interface Expectation {
  /** Undefined when the type is yet to be found. */
  readonly type: MessageType | undefined;
  /** Whether any bytes will do, so that their being well formed is no evidence. */
  readonly isRaw?: boolean;
  /** Sound wire format, whatever the type. */
  isWellFormed(bytes: Buffer): boolean;
  /** A valid message of a wanted type, with no unknown field. Absent if any type will do. */
  readonly fits: ((bytes: Buffer) => boolean) | undefined;
  /** Whether the bytes begin as a wanted message would, whatever is wrong with the rest. */
  opensWell(bytes: Buffer): boolean;
  /** Whether a wanted message has a field that text format or JSON calls `name`. */
  hasField(name: string): boolean;
}

export interface Wanted {
  readonly type?: MessageType | undefined;
  /** With no `type`: the types that are likeliest, and all that there are. */
  readonly prefer?: readonly MessageType[] | undefined;
  readonly allTypes?: (() => readonly MessageType[]) | undefined;
  readonly framing?: FramingChoice | undefined;
  /** Claims bytes by their first 8 or more, as `.npy` is claimed. They then come whole, as one record. */
  readonly isWhole?: ((head: Buffer) => boolean) | undefined;
  /** Wants no message, but any bytes that `fits` takes. */
  readonly raw?: boolean | undefined;
  readonly fits?: ((bytes: Buffer) => boolean) | undefined;
}

export function expecting({ type, prefer, allTypes, framing = 'auto', isWhole, raw, fits }: Wanted): Expectation {
  if (raw)
    return {
      type,
      isWellFormed: fits ?? (() => true),
      fits: undefined,
      opensWell: () => false,
      hasField: () => false,
      isRaw: true,
    };
  const everyMessage = (test: (bytes: Buffer) => boolean) => (bytes: Buffer) =>
    isWhole?.(bytes) === true || (messagesIn(bytes, framing)?.every(test) ?? false);
  const likely = type ? [type] : prefer;
  const isWellFormed = everyMessage((bytes) => fitsType(undefined, bytes));
  let names: Set<string> | undefined;
  return {
    type,
    isWellFormed,
    fits: likely && everyMessage((bytes) => likely.some((each) => fitsType(each, bytes))),
    opensWell(bytes) {
      if (bytes.length < 2) return false;
      const isGrpcFrame = bytes[0] === 0 && bytes[1] === 0 && bytes.length > 5;
      const tag = new Cursor(isGrpcFrame ? bytes.subarray(5) : bytes).varint();
      return type ? type.find(tag) !== undefined : isWellFormed(bytes);
    },
    hasField(name) {
      const fields = () => (type ? [type] : (allTypes?.() ?? [])).flatMap((each) => each.fields);
      names ??= new Set(fields().flatMap((field) => [field.name, field.textName, field.jsonName]));
      return names.has(name);
    },
  };
}

/** Whether every part of a reading is a message beyond doubt. */
export function isMessage({ parts }: Reading, { isWellFormed, fits = isWellFormed }: Expectation): boolean {
  return parts.every((part) => fits(part));
}

/** Undefined if the frames are damaged. Compression is evidence enough by itself, so none are given for that. */
function messagesIn(bytes: Buffer, choice: FramingChoice): Buffer[] | undefined {
  const { source, framing, compression } = detectFraming(sourceOf(bytes), choice);
  if (compression) return [];
  if (framing === 'none') return [bytes];
  const splitter = new FrameSplitter(FRAME_FORMATS[framing], { name: '', isStream: true });
  try {
    return [...splitter.push(source.readAll()), ...splitter.end()].flat().map((record) => record.bytes);
  } catch (error) {
    if (error instanceof TfwireError) return undefined;
    throw error;
  }
}
