// Pastes that hold a message on each line. Joined, as suits a wrapped value, they would merge without any error.
import type { ByteSource } from '../../base/bytes.ts';
import { Cursor } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import { fitsType } from '../../proto/binary/check.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { bestOf } from './choose.ts';
import { type Expectation, isMessage } from './expectation.ts';
import { type LineStream, peekLines, streamLines } from './line-source.ts';
import { type ByteForm, DUMP_TITLE, Flaw, type Reading, type Spelling } from './reading.ts';
import { attemptReadings, isReading } from './readings.ts';

/** No tool wraps its output at fewer characters than this. */
const LEAST_WRAP_WIDTH = 32;
/** Lines that are not seen to be apart after this many are one value. */
const MAX_TRIAL_LINES = 256;
const BASE64 = /^[\w+/-]+={0,2}$/;
/** A comment, a prompt or the end of a Markdown block. */
const ASIDE = /^(?:#|\/\/|\$(?: |$)|>>>|```)/;

/** One form in which each line so far is a message. */
interface Trial extends Reading {
  readonly parts: Buffer[];
  isApart: boolean;
}

/** The lines of `source` as a message each, if its first lines show that to be what they are. Otherwise it is unread. */
export function readLines(source: ByteSource, expectation: Expectation, asked?: ByteForm): LineStream | undefined {
  const opening: string[] = [];
  let trials: Trial[] = [];
  for (const text of peekLines(source)) {
    if (opening.push(text) === 1) continue;
    if (opening.length === 2) {
      const readings = readingsOf(opening[0]!, expectation, asked);
      trials = readings.map((each) => ({ ...each, parts: [...each.parts], isApart: false }));
    }
    trials = advance(trials, opening, expectation, asked);
    if (trials.length === 0) return undefined;
    if ((trials.length === 1 && trials[0]!.isApart) || opening.length === MAX_TRIAL_LINES) break;
  }
  if (trials.length === 0 || !trials.every((trial) => trial.isApart)) return undefined;
  const chosen = bestOf(trials, expectation)!;
  return streamLines(source, chosen, (line) => readLike(line, chosen));
}

/** The trials that the last of `lines` agrees with. */
function advance(trials: Trial[], lines: string[], expectation: Expectation, asked?: ByteForm): Trial[] {
  const readings = trials.length > 0 ? readingsOf(lines.at(-1)!, expectation, asked) : [];
  const left = trials.filter((trial) => {
    const bytes = alike(readings, trial)?.parts[0];
    if (!bytes) return false;
    trial.parts.push(bytes);
    trial.isApart ||= opensAnother(trial.parts, lines, expectation) || cannotJoin(trial, lines, expectation);
    return true;
  });
  const fitting = left.filter((trial) => left.length > 1 && isMessage(trial, expectation));
  return fitting.length > 0 ? fitting : left;
}

/**
 * Whether `second` cannot be more of `first`: within one message as it is serialized, field numbers never go down, and
 * only a list has one twice. Undefined if a list may go on from one to the other.
 */
export function startsOver(first: Buffer, second: Buffer, type: MessageType | undefined): boolean | undefined {
  const [before, after] = [fieldNumbersOf(first), fieldNumbersOf(second)];
  if (!before || !after) return true;
  const [last, next] = [before.at(-1), after[0]];
  if (last === undefined || next === undefined) return true;
  if (next !== last) return next < last;
  return type?.fields.find((field) => field.number === last)?.repeated === false || undefined;
}

/** Whether the last of `parts`, which are the bytes of `lines`, opens a message of its own. */
function opensAnother(parts: readonly Buffer[], lines: readonly string[], { type }: Expectation): boolean {
  const [first, second] = [parts.at(-2)!, parts.at(-1)!];
  const before = fieldNumbersOf(first);
  if (!before || !fieldNumbersOf(second)) return false;
  // A list may happen to be wrapped between two of its items.
  const width = lines[0]!.length;
  const isWrapped = width >= LEAST_WRAP_WIDTH && lines.slice(0, -1).every((line) => line.length === width);
  return startsOver(first, second, type) ?? (before[0] === before.at(-1) && !(isWrapped && before.length > 1));
}

/** Padded base64 and lists in brackets end where their lines do. */
function cannotJoin(trial: Trial, lines: readonly string[], expectation: Expectation): boolean {
  const parts = trial.parts.slice(-2);
  const joined = attemptReadings(lines.slice(-2).join('\n'), trial.form).filter(isReading);
  const both = Buffer.concat(parts);
  return !joined.some((each) => each.parts[0]!.equals(both)) && parts.every((part) => expectation.opensWell(part));
}

function readingsOf(line: string, expectation: Expectation, asked?: ByteForm): Reading[] {
  return attemptReadings(line, asked)
    .filter(isReading)
    .filter(({ form, title, parts }) => form === (asked ?? form) && title !== DUMP_TITLE && parts.length === 1)
    .filter(({ parts }) => expectation.isWellFormed(parts[0]!));
}

function alike(readings: readonly Reading[], { form, title }: Spelling): Reading | undefined {
  return readings.find((each) => each.form === form && each.title === title);
}

function readLike(line: string, spelling: Spelling): readonly Buffer[] | Flaw {
  const { form, title } = spelling;
  // Node's own decoders are quick, but pass over what they cannot read.
  if (title === 'hex' || (title === 'base64' && line.length % 4 === 0 && BASE64.test(line))) {
    const bytes = Buffer.from(line, title);
    if (title === 'base64' || 2 * bytes.length === line.length) return [bytes];
  }
  if (ASIDE.test(line)) return [];
  const attempts = attemptReadings(line, title.endsWith('twice') ? undefined : form).filter(
    (each) => each.form === form,
  );
  const found = alike(attempts.filter(isReading), spelling) ?? attempts[0];
  if (!found) return new Flaw(0, `wanted ${title}, as on the lines before it`);
  return isReading(found) ? found.parts : found.flaw;
}

/** The number of each top-level field in turn, or undefined if the bytes are no bare message. */
function fieldNumbersOf(bytes: Buffer): number[] | undefined {
  if (!fitsType(undefined, bytes)) return undefined;
  const numbers: number[] = [];
  forEachField(new Cursor(bytes), 0, bytes.length, (tag) => numbers.push(tag >>> 3));
  return numbers;
}
