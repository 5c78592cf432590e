// Pastes that hold a message on each line. Joined, as suits a wrapped value, they would merge without any error.
import { TfwireError } from '../../base/error.ts';
import { isMessage, type Judge, type Prose } from './choose.ts';
import { fieldNumbersOf } from './judge.ts';
import { DUMP_TITLE, type Reading } from './reading.ts';
import { type Attempt, attemptReadings } from './readings.ts';

/** No tool wraps its output at fewer characters than this. */
const LEAST_WRAP_WIDTH = 32;

/** Reads one value: all of a paste, or a line of it. */
type Read = (text: Buffer, isLine: boolean) => Reading | Prose;

interface Line {
  readonly number: number;
  readonly text: string;
}

/** Reads `input` as one value or, where that is what they are, its lines as a message each. */
export function readWholeOrLines(input: Buffer, read: Read, judge: Judge): Reading | Prose {
  const whole = orRefusal(() => read(input, false));
  if (whole instanceof TfwireError) {
    const lines = readApart(input, read, judge);
    if (lines) return lines;
    throw whole;
  }
  if (typeof whole === 'string' || whole.parts.length > 1) return whole;
  const joined = whole.form === 'binary' ? undefined : splitJoined(input, whole, judge);
  return joined ?? (lineEndIn(input) && !isMessage(whole, judge) ? readApart(input, read, judge) : undefined) ?? whole;
}

/**
 * The lines of a value are apart if each is a message by itself and the field numbers start over, which they never do
 * within one message as it is serialized.
 */
function splitJoined(input: Buffer, whole: Reading, { isSingular }: Judge): Reading | undefined {
  const lines: { width: number; bytes: Buffer; numbers: number[] }[] = [];
  let rest = whole.parts[0]!;
  for (const { text } of linesOf(input)) {
    // A dump's offsets, or a list's brackets, make its lines read differently by themselves.
    const bytes =
      openingOf(rest, attemptReadings(text, whole.form)) ?? openingOf(rest, attemptReadings(text, undefined));
    const numbers = bytes && fieldNumbersOf(bytes);
    if (!numbers) return undefined;
    lines.push({ width: text.length, bytes, numbers });
    rest = rest.subarray(bytes.length);
  }
  const width = lines[0]?.width ?? 0;
  const isEven = width >= LEAST_WRAP_WIDTH && lines.slice(0, -1).every((line) => line.width === width);
  const startsOver = lines.slice(1).some(({ numbers: [first = 0] }, index) => {
    const before = lines[index]!.numbers;
    const last = before.at(-1) ?? 0;
    if (first !== last) return first < last;
    // A list may happen to be wrapped between two of its items.
    return isSingular?.(last) || ((before[0] ?? 0) === last && !(isEven && before.length > 1));
  });
  return startsOver && rest.length === 0
    ? asLines(
        whole,
        lines.map(({ bytes }) => bytes),
      )
    : undefined;
}

/** The reading with which `bytes` open. */
function openingOf(bytes: Buffer, attempts: readonly Attempt[]): Buffer | undefined {
  const readings = attempts.flatMap((each) => ('parts' in each ? each.parts.slice(0, 1) : []));
  return readings.find((part) => part.equals(bytes.subarray(0, part.length)));
}

/** Lines that make no value together, such as padded base64, are a stream if the first two are messages in one form. */
function readApart(input: Buffer, read: Read, judge: Judge): Reading | undefined {
  const parts: Buffer[] = [];
  let first: Reading | undefined;
  for (const { number, text } of linesOf(input)) {
    const reading = orRefusal(() => read(Buffer.from(text, 'latin1'), true));
    const isAlike = isOneValue(reading) && reading.form === (first ?? reading).form;
    if (parts.length < 2 && !(isAlike && isMessage(reading, judge))) return undefined;
    if (!isAlike) throw refusalOf(number, reading, first!);
    first ??= reading;
    parts.push(reading.parts[0]!);
  }
  return parts.length > 1 ? asLines(first!, parts) : undefined;
}

function isOneValue(reading: Reading | Prose | TfwireError): reading is Reading {
  if (typeof reading === 'string' || reading instanceof TfwireError) return false;
  return reading.form !== 'binary' && reading.title !== DUMP_TITLE && reading.parts.length === 1;
}

function refusalOf(line: number, reading: unknown, first: Reading): TfwireError {
  if (!(reading instanceof TfwireError)) {
    return new TfwireError('input', `line ${line}: wanted ${first.title}, as on the lines before it`);
  }
  const message = reading.message.replace(/^(?:line 1(?=,))?/, (own) => `line ${line}${own ? '' : ': '}`);
  return new TfwireError('input', message, { hint: reading.hint });
}

function asLines({ form, title }: Reading, parts: Buffer[]): Reading {
  return { form, title: `${title}, a message a line`, parts };
}

function orRefusal<T>(read: () => T): T | TfwireError {
  try {
    return read();
  } catch (error) {
    if (error instanceof TfwireError) return error;
    throw error;
  }
}

/** The byte that ends a line, if any does before the last. Only old Macs use a carriage return alone. */
function lineEndIn(input: Buffer): string | undefined {
  return ['\n', '\r'].find((end) => input.subarray(0, -2).includes(end));
}

/** The lines that are not blank, when there are several. */
function* linesOf(input: Buffer): Generator<Line> {
  const lineEnd = lineEndIn(input);
  for (let start = 0, number = 1; lineEnd && start < input.length; number++) {
    const found = input.indexOf(lineEnd, start);
    const end = found < 0 ? input.length : found;
    const text = input.toString('latin1', start, end).trim();
    if (text !== '') yield { number, text };
    start = end + 1;
  }
}
