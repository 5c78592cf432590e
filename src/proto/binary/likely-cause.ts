import { isUtf8 } from 'node:buffer';
import { bufferView } from '../../base/bytes.ts';
import { Cursor } from '../../base/cursor.ts';
import { type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { allTypes, type TypeSource } from '../../schema/type-source.ts';
import { type Damage, isCut } from './damage.ts';
import { type Fit, rankTypes } from './fit.ts';
import { Validation } from './validation.ts';

/** Looks at bytes that `type` cannot read, and names what happened to them if that can be told. */
type Suspect = (bytes: Buffer, type: MessageType, damage: Damage | undefined) => string | undefined;

/** Guesses that copy the input are made only up to this size. */
const MAX_REPAIR_BYTES = 16 * 1024 * 1024;
const TEXT_SAMPLE_BYTES = 4096;
/** Enough to suggest another type, and little enough that the hint costs less than the printing did. */
const TYPE_SAMPLE_BYTES = 4096;

/** What probably happened to the bytes, and what to do about it. Undefined when nothing but the damage can be told. */
export function likelyCause(validation: Validation, schema: TypeSource | undefined): string | undefined {
  const bytes = bufferView(validation.bytes);
  const { type, damage } = validation;
  if (damage?.problem === 'nesting') return undefined;
  for (const suspect of SUSPECTS) {
    const cause = suspect(bytes, type, damage);
    if (cause) return cause;
  }
  const isWellFormed = !damage || !new Validation(UNTYPED, bytes).damage;
  const others = isWellFormed && schema ? betterTypes(validation, schema) : undefined;
  if (others) return `probably the wrong type; ${others}`;
  if (damage?.problem === 'utf8') {
    return 'a string field holds text in another encoding, or binary data; `tfwire inspect` shows the bytes';
  }
  if (!damage || damage.problem === 'unknown') return undefined;
  const cut = 'the input seems to be cut short; check that all of it was copied or written';
  if (type === UNTYPED) return isCut(damage, bytes) ? cut : 'the bytes are damaged here, or are no protobuf message';
  if (isCut(damage, bytes) && validation.unknownFields <= validation.fields) return cut;
  const what = isCut(damage, bytes) ? 'cut short' : 'damaged';
  return `the bytes are ${what}, or are of another type than ${type.shortName}; \`tfwire inspect\` shows what is there`;
}

function betterTypes({ bytes, type, fields }: Validation, schema: TypeSource): string | undefined {
  // A type must know more of the fields to count: any that merely has bytes where this one has text would fit too.
  const isBetter = (fit: Fit) =>
    fit.type !== type &&
    fit.unknownFields + fit.oddities === 0 &&
    (fit.fields > fields || bytes.length > TYPE_SAMPLE_BYTES);
  const best = rankTypes(allTypes(schema), bytes.subarray(0, TYPE_SAMPLE_BYTES)).filter((fit) => fit.rank === 1);
  if (best.length === 0 || !best.every(isBetter)) return undefined;
  const names = best.slice(0, 3).map((fit) => fit.type.name);
  return `these bytes fit ${names.join(', ')}${best.length > 3 ? ` and ${best.length - 3} more that \`tfwire inspect\` lists` : ''}`;
}

/** Whether `type` reads all of `bytes` and knows most of what it finds. */
function reads(type: MessageType, bytes: Uint8Array): boolean {
  const { damage, fields, unknownFields } = new Validation(type, bytes);
  return !damage && (type === UNTYPED || unknownFields === 0 || unknownFields < fields);
}

const strayNewline: Suspect = (bytes, type) => {
  let end = bytes.length;
  for (let tries = 0; tries < 8 && (bytes[end - 1] === 0x0a || bytes[end - 1] === 0x0d); tries++) {
    if (!reads(type, bytes.subarray(0, --end))) continue;
    return `a stray newline follows, as echo or an editor adds; drop the last ${end === bytes.length - 1 ? 'byte' : `${bytes.length - end} bytes`}`;
  }
  return undefined;
};

const padding: Suspect = (bytes, type, found) => {
  if (!found || bytes.at(-1) !== 0) return undefined;
  // What was found may be only an unknown field that comes before the padding.
  const { damage } = new Validation(type, bytes);
  if (damage?.problem !== 'number-zero' || damage.trail.length > 1 || damage.intact === 0) return undefined;
  if (bytes.subarray(damage.intact).some((byte) => byte !== 0)) return undefined;
  return `only zero bytes follow the message, as in a padded buffer; keep the first ${damage.intact}`;
};

const frameHeader: Suspect = (bytes, type) => {
  const framed = (start: number, length: number) =>
    length > 0 && start + length <= bytes.length && reads(type, bytes.subarray(start, start + length));
  if (bytes.length >= 12 && bytes.readUInt32LE(4) === 0 && framed(12, bytes.readUInt32LE(0))) {
    return 'the first 12 bytes look like a TFRecord frame header; use --framing tfrecord';
  }
  // No message opens with a 0 or a 1, so a plausible length is evidence enough, even of a frame that was cut.
  if (bytes.length >= 5 && bytes[0]! <= 1 && bytes.readUInt32BE(1) <= Math.max(bytes.length, 0xffff)) {
    return 'the first 5 bytes look like a gRPC frame header; use --framing grpc';
  }
  const cursor = new Cursor(bytes);
  const length = cursor.varint();
  if (!framed(cursor.pos, length)) return undefined;
  return `the input opens with the length of the message after it (${length}), a frame header; use --framing delimited`;
};

const textInstead: Suspect = (bytes) => {
  const text = bytes.toString('utf8', 0, TEXT_SAMPLE_BYTES);
  // The sample may end in the middle of a character.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a property escape would be looked up on every start.
  if (/[\0-\x08\v\f\x0e-\x1f\x7f-\x9f]|\ufffd(?!$)/.test(text)) return undefined;
  // A message of nothing but strings is text too, but it opens with a tag such as a newline.
  if (text.length < 4 || /^\s/.test(text)) return undefined;
  return 'this is text, where binary was wanted; give only the part that spells out bytes, or say how with --from hex, base64, escaped or decimal';
};

const handledAsText: Suspect = (bytes, type) => {
  if (bytes.length > MAX_REPAIR_BYTES) return undefined;
  const advice = 'copy it again in binary mode, or as base64';
  if (bytes.includes('\r\n') && reads(type, Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'))) {
    return `every newline byte was turned into CRLF, as a text-mode copy does; ${advice}`;
  }
  if (!isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  if (text.includes('\ufffd'))
    return `it was decoded as UTF-8 text, which replaced some bytes with ef bf bd; ${advice}`;
  if (text.length === bytes.length || !reads(type, Buffer.from(text, 'latin1'))) return undefined;
  return 'each byte was written as a UTF-8 character; undo that with `iconv -f utf-8 -t latin1`';
};

const SUSPECTS: readonly Suspect[] = [strayNewline, frameHeader, textInstead, padding, handledAsText];
