// Works out what a text holds: messages that it describes, or their bytes spelt out, bare or among other text.
import { isUtf8 } from 'node:buffer';
import type { ByteSource } from '../../base/bytes.ts';
import { withLineFeeds } from '../../base/position.ts';
import { plural } from '../../base/text.ts';
import { isCut } from '../../proto/binary/damage.ts';
import { Validation } from '../../proto/binary/validation.ts';
import { UNTYPED } from '../../schema/message-type.ts';
import { chooseReading, onlyOne, readAs } from '../pasted/choose.ts';
import { type Expectation, isMessage } from '../pasted/expectation.ts';
import type { LineStream } from '../pasted/line-source.ts';
import { readLines } from '../pasted/lines.ts';
import { type ByteForm, DUMP_TITLE, Flaw, MAX_PASTED_BYTES, type Reading } from '../pasted/reading.ts';
import { attemptReadings, isReading } from '../pasted/readings.ts';
import { wholeText } from '../plain.ts';
import type { Input } from '../source.ts';
import { type Description, findDescriptions } from '../surroundings/descriptions.ts';
import { FOREIGN_LINE, withoutMargins } from '../surroundings/margins.ts';
import { formatOfOpening, outlineFields, outlineObject, skipSpace, type TextFormat } from './syntax.ts';

const HEAD_BYTES = 64 * 1024;
const MAX_SEARCHED_BYTES = 256 * 1024;

/** Text format or JSON. */
export interface Described {
  readonly format: TextFormat;
  /** UTF-8, with no byte-order mark. */
  readonly source: ByteSource;
  /** The messages, if they stand among other text. Otherwise all of `source` describes them. */
  readonly excerpts?: readonly Description[];
}

export interface TextOptions {
  /** The form that the user named. */
  readonly asked?: ByteForm | undefined;
  /** Whether lines may be a message each, which they are not once a framing is named. */
  readonly maySplit: boolean;
}

/** Undefined if the text is best taken as the bytes that it is. */
export async function readText(
  input: Input,
  expectation: Expectation,
  { asked, maySplit }: TextOptions,
): Promise<Described | LineStream | Reading | undefined> {
  const format = asked ? undefined : formatOfOpening(headOf(input));
  // With no type to fit, a few words are too easily sound wire format.
  const mayBeBinary = !asked && (!format || expectation.fits !== undefined || input.peek(1)[0] === 0x0a);
  if (mayBeBinary && isBinaryMessage(input, expectation)) return rivalOfBinary(input, expectation);
  if (format && isBare(input, format, expectation, true)) return { format, source: input };
  const lines =
    maySplit &&
    !isOneLongLine(input) &&
    (readLines(input, expectation, asked) ??
      (await import('../surroundings/log.ts')).readLog(input, { expectation, asked }));
  if (lines) return lines;

  const bytes = wholeText(input);
  if (!asked && !isUtf8(bytes) && !format) return undefined;
  const text = withLineFeeds(bytes.toString('latin1'));
  const whole = asked ? readAs(text, asked, expectation) : format ? undefined : chooseReading(text, expectation);
  if (whole && !(whole instanceof Flaw) && isWholeValue(whole, expectation, asked)) return withJoinNoted(whole, text);

  if (whole instanceof Flaw && whole.isFinal) throw whole.toError(text);

  const excerpts = asked ? [] : descriptionsIn(text, format, expectation);
  const isTextFormat = format === 'text' && outlineOfWhole(text)?.isPlain === false;
  const isDescribed = isTextFormat || excerpts.some((each) => !each.isSlight);
  const { findValues } = await import('../surroundings/values.ts');
  const values = isDescribed ? undefined : findValues(text, { expectation, asked });
  if (!values && excerpts.length > 0) return { format: excerpts[0]!.format, source: input, excerpts };
  if (!values && format) return { format, source: input };
  // What is wrong with the text as a whole explains more than what is wrong with a piece of it.
  const result =
    whole instanceof Flaw && values instanceof Flaw && !values.isFinal && whole.at >= values.at
      ? whole
      : (values ?? whole);
  if (result instanceof Flaw) throw result.toError(text);
  return !asked && result === whole && result?.form === 'base64' && expectation.isWellFormed(bytes)
    ? undefined
    : result;
}

/** For input that can only be text format or JSON, in `format` if that is given. */
export function readDescribed(input: Input, expectation: Expectation, format?: TextFormat): Described {
  const head = headOf(input);
  const opening = formatOfOpening(head);
  const bare = { format: format ?? opening ?? (/^\s*\{/.test(head) ? 'json' : 'text'), source: input };
  if (expectation.type?.isWellKnown || (opening && isBare(input, opening, expectation, false))) return bare;
  const excerpts = descriptionsIn(withLineFeeds(wholeText(input).toString('latin1')), opening, expectation);
  const found = excerpts[0]?.format;
  return found && found === (format ?? found) ? { format: found, source: input, excerpts } : bare;
}

/** The messages that were found among other text, as a closer expectation finds them. */
export function searchedAgain(described: Described, expectation: Expectation): Described {
  const text = withLineFeeds(described.source.readAll().toString('latin1'));
  const starts = new Set(described.excerpts?.map(({ start }) => start));
  // A lone field that was passed over as chance is no message now either.
  const excerpts = findDescriptions(withoutMargins(text), expectation).filter(
    (each) => !each.isSlight || starts.has(each.start) || each.text.includes('{'),
  );
  return excerpts[0]?.format === described.format ? { ...described, excerpts } : described;
}

/** Spares a file of one large value a pass in search of its second line. */
function isOneLongLine(input: Input): boolean {
  const hasLineEnd = (bytes: Buffer) => ['\n', '\r'].some((end) => bytes.subarray(0, -2).includes(end));
  return (
    input.size !== undefined &&
    input.size <= MAX_PASTED_BYTES &&
    !hasLineEnd(input.peek(1)) &&
    !hasLineEnd(input.readAll())
  );
}

/** What has arrived, once that is a line or more that is no comment. */
function headOf(source: ByteSource): string {
  for (let head = source.peek(1); ; ) {
    const text = head.toString('latin1', 0, HEAD_BYTES);
    const start = skipSpace(text, 0);
    if (head.length >= HEAD_BYTES || /^# record \d/m.test(text) || /^(?!\{\s*$)[^\n]*[\n}]/.test(text.slice(start)))
      return text;
    const more = source.peek(head.length + 1);
    if (more.length === head.length) return text;
    head = more;
  }
}

/** Whether the input describes messages and holds nothing else, so that it can go to the parser as it is. */
function isBare(input: Input, format: TextFormat, expectation: Expectation, mayHoldBytes: boolean): boolean {
  const { type, hasField } = expectation;
  const head = headOf(input);
  const start = skipSpace(head, 0);
  if (type?.isWellKnown || /^# record \d/m.test(head.slice(0, start))) return true;
  if (format === 'json') {
    if (head[start] !== '{' || FOREIGN_LINE.test(head)) return false;
    const { names, end } = outlineObject(head, start);
    const known = names.filter((name) => hasField(name) || name.startsWith('[')).length;
    if (names.length === 0) return true;
    if (type) return mayHoldBytes ? known === names.length : known > 0;
    const [first] = findDescriptions(head.slice(start, end), expectation);
    return first?.start === 0 && !first.isSlight;
  }
  const name = /^[A-Za-z_]\w*/.exec(head.slice(start))?.[0];
  if (name !== undefined && !(type && hasField(name))) return false;
  // What is pasted with a prompt after it is small. A large file must reach the parser uncopied.
  const all = input.peek(MAX_SEARCHED_BYTES);
  return all.length >= MAX_SEARCHED_BYTES || !FOREIGN_LINE.test(all.toString('latin1'));
}

/** If all of `text` is text format, whether that is only one plain field, as a label and its value also are. */
function outlineOfWhole(text: string): { isPlain: boolean } | undefined {
  const { end, names, hasSubmessage } = outlineFields(text, skipSpace(text, 0));
  if (skipSpace(text, end) < text.length || /^[A-Z]/.test(names[0] ?? '')) return undefined;
  return { isPlain: !hasSubmessage && new Set(names).size === 1 };
}

function descriptionsIn(text: string, format: TextFormat | undefined, expectation: Expectation): Description[] {
  return format === 'text' && outlineOfWhole(text) ? [] : findDescriptions(withoutMargins(text), expectation);
}

/** Any text with an escape in it reads as escapes, and many a line as base64, so those must make a message. */
function isWholeValue(reading: Reading, expectation: Expectation, asked: ByteForm | undefined): boolean {
  const isLoose = reading.form === 'escaped' || (reading.form === 'base64' && !asked);
  return !isLoose || isMessage(reading, expectation);
}

/** Lines that were meant as several messages would merge into one, so the reader is told. */
function withJoinNoted(reading: Reading, text: string): Reading {
  if (reading.parts.length > 1 || reading.title === DUMP_TITLE) return reading;
  let lines = 0;
  for (const line = /^[ \t]*(?!```)\S/gm; line.test(text); ) lines++;
  return lines > 1
    ? { ...reading, title: `${reading.title}, with ${plural(lines, 'line')} joined into one value`, isJoined: true }
    : reading;
}

/** A message of nothing but strings and small numbers is printable too. */
function isBinaryMessage(input: Input, { type, isRaw, isWellFormed, fits = isWellFormed }: Expectation): boolean {
  const head = input.peek(1).subarray(0, HEAD_BYTES);
  // Such a message most often opens with a line feed. Lines that are arriving on a pipe must not be waited for.
  // With no type to fit, too many lines are sound wire format by chance.
  const isLines = head[0] !== 0x0a && head.at(-1) === 0x0a;
  if (isRaw || (isLines && (input.size === undefined || !type))) return false;
  const { damage } = new Validation(type ?? UNTYPED, head, { refuseUnknown: type !== undefined });
  return (!damage || isCut(damage, head)) && fits(input.readAll());
}

/** The text is a message as it stands. It is read otherwise only if it was typed, and spells out a message too. */
function rivalOfBinary(input: Input, expectation: Expectation): Reading | undefined {
  const bytes = input.readAll();
  if (bytes.length > MAX_PASTED_BYTES || !isUtf8(bytes)) return undefined;
  const fitting = attemptReadings(withLineFeeds(bytes.toString('latin1')), undefined)
    .filter(isReading)
    .filter((reading) => reading.parts.some((part) => part.length > 0) && isMessage(reading, expectation));
  if (fitting.length === 0) return undefined;
  return onlyOne(input.isString ? fitting : [...fitting, { form: 'binary', title: 'binary', parts: [bytes] }]);
}
