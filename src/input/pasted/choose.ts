import { isUtf8 } from 'node:buffer';
import type { ByteSource } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { withLineFeeds } from '../../base/position.ts';
import { plural } from '../../base/text.ts';
import { KNOWN_DUMPS } from './dump-cells.ts';
import { type ByteForm, MAX_PASTED_BYTES, type Reading } from './reading.ts';
import { type Attempt, attemptReadings } from './readings.ts';
import { excerptsOf } from './surroundings.ts';

/** How good some bytes look as the input. */
export interface Judge {
  /** Sound wire format, whatever the type. */
  isWellFormed(bytes: Buffer): boolean;
  /** A valid message of the wanted type. Absent if no type is wanted. */
  fits?: ((bytes: Buffer) => boolean) | undefined;
  /** Whether the wanted type has one value at most under this field number. */
  isSingular?: (number: number) => boolean;
}

/** Text that describes a message, instead of spelling out its bytes. */
export type Prose = 'text' | 'json';

const SNIFFED_BYTES = 4096;

/** False as soon as a byte arrives that no paste holds, so that a binary stream is not kept waiting. */
export function mayBePasted(source: ByteSource): boolean {
  for (let seen = 0; seen < SNIFFED_BYTES; ) {
    const head = source.peek(seen + 1);
    if (head.length === seen) return seen > 0;
    for (; seen < Math.min(head.length, SNIFFED_BYTES); seen++) {
      if (head[seen]! < 0x20 && head[seen] !== 9 && head[seen] !== 10 && head[seen] !== 13) return false;
    }
  }
  return true;
}

/** Reads `input` in the form that the user named. */
export function readAs(input: Buffer, form: Exclude<ByteForm, 'binary'>, judge: Judge): Reading {
  const text = asText(input);
  const attempts = attemptReadings(text, form);
  const own = attempts.filter((each) => each.form === form);
  const readings = own.filter(isReading);
  if (readings.length > 0) return best(readings, judge) ?? readings[0]!;
  const [first] = own.length > 0 ? own : attempts;
  if (first && 'flaw' in first) throw first.flaw.toError(text);
  throw new TfwireError('input', `this is not ${form}`, { hint: first && `try --from ${first.form}` });
}

/** Works out what printable `input` is. `isTyped` says that it came as an argument, where binary is a last resort. */
export function chooseReading(input: Buffer, judge: Judge, isTyped: boolean): Reading | Prose {
  const binary: Reading = { form: 'binary', title: 'binary', parts: [input] };
  const isBinarySound = judge.isWellFormed(input);
  if (!isUtf8(input) || (isBinarySound && input.length > MAX_PASTED_BYTES)) return binary;
  const binaryFits = isBinarySound && judge.fits?.(input) === true;
  const prose = proseIn(input);
  if (prose && !binaryFits) return readInLine(input, judge, prose) ?? prose;

  const text = asText(input);
  const attempts = attemptReadings(text, undefined).filter((each) => isReading(each) || each.flaw.hint);
  const readings = attempts.filter(isReading).filter(({ parts }) => !binaryFits || parts.some((part) => part.length));
  if (binaryFits) {
    const fitting = readings.filter(({ parts }) => parts.every((part) => judge.fits!(part)));
    return only(isTyped && fitting.length > 0 ? fitting : [...fitting, binary]);
  }
  const [likeliest] = attempts;
  // Hex with a digit missing is often sound base64 by chance, so that takes more than being well formed.
  const chosen = best(readings, judge, likeliest && !isReading(likeliest));
  // Any text with an escape in it reads as bare escapes, a line of a log too.
  const mayBeLine = !chosen || (chosen.form === 'escaped' && !isMessage(chosen, judge));
  const found = (mayBeLine && readInLine(input, judge)) || chosen;
  if (found) return found;
  if (!likeliest || (isBinarySound && likeliest.form === 'base64')) return binary;
  const flaw = isReading(likeliest) ? likeliest.doubt : likeliest.flaw;
  if (flaw) throw flaw.toError(text);
  return likeliest as Reading;
}

/** Takes a value out of a line of a log. That leaves text out, so the value must be a message beyond doubt. */
function readInLine(input: Buffer, judge: Judge, prose?: Prose): Reading | undefined {
  if (prose === 'json' || input.length > MAX_PASTED_BYTES) return undefined;
  for (const { text, label } of excerptsOf(input, prose === 'text')) {
    const fitting = attemptReadings(text, undefined)
      .filter(isReading)
      .filter((reading) => reading.parts.some((part) => part.length > 0) && isMessage(reading, judge));
    if (fitting.length === 0) continue;
    const reading = only(fitting);
    return label === '' ? reading : { ...reading, title: `${reading.title}, taking what follows ${label}` };
  }
  return undefined;
}

export function isMessage({ parts }: Reading, { isWellFormed, fits = isWellFormed }: Judge): boolean {
  return parts.every((part) => fits(part));
}

/** The one reading that makes a message, if there is one. */
function best(readings: readonly Reading[], judge: Judge, mustFit = false): Reading | undefined {
  const sound = readings.filter(({ parts }) => parts.every((part) => judge.isWellFormed(part)));
  if (sound.length === 1 && !mustFit && sound[0] === readings[0] && !sound[0]!.doubt) return sound[0];
  const fitting = sound.filter(({ parts }) => parts.every((part) => judge.fits?.(part)));
  if (fitting.length > 0) return only(fitting);
  // Failing that, any run of hex digits is also base64, and should be reported as the damaged hex that it is.
  const isHex = readings[0]?.form === 'hex';
  const rest = sound.filter(({ form, doubt }) => !(isHex && form === 'base64') && !(doubt && judge.fits));
  return rest.length > 0 && !mustFit ? only(rest) : undefined;
}

function only(readings: readonly Reading[]): Reading {
  const first = readings[0]!;
  const other = readings.find(({ parts }) => !Buffer.concat(parts).equals(Buffer.concat(first.parts)));
  if (!other) return first;
  const describe = ({ title, parts: [bytes] }: Reading) => {
    const opening = bytes!.toString('hex', 0, 8).replace(/..\B/g, '$& ');
    return `as ${title} (${plural(bytes!.length, 'byte')}: ${opening}${bytes!.length > 8 ? ' ...' : ''})`;
  };
  const otherwise =
    other.advice ?? (first.form === 'escaped' ? 'put it in quotes, to show where it starts and ends' : KNOWN_DUMPS);
  throw new TfwireError('input', `ambiguous: a valid message both ${describe(first)} and ${describe(other)}`, {
    hint: first.form === other.form ? otherwise : `say which with --from ${first.form} or --from ${other.form}`,
  });
}

function proseIn(input: Buffer): Prose | undefined {
  const head = new TextDecoder().decode(input.subarray(0, 16 * SNIFFED_BYTES)).trimStart();
  if (/^(?:\[\s*)?\{\s*(?:\}|"(?!type":\s*"Buffer"))/.test(head)) return 'json';
  if (head.startsWith('#')) return 'text';
  const isBytes = /^(?:[\da-f]{2}:[\da-f]{2}(?::|\s*$)|[\da-f]{8,}: |byte\s*\{)/i.test(head);
  return !isBytes &&
    /^(?:[A-Za-z_]\w*\s*(?::|[{<]\s*[A-Za-z_[}>#])|\[[\w./]+\.\w+\]\s*[:{<]|[1-9]\d{0,2}(?:: | \{))/.test(head)
    ? 'text'
    : undefined;
}

function asText(input: Buffer): string {
  if (input.length <= MAX_PASTED_BYTES) return withLineFeeds(input.toString('latin1'));
  throw new TfwireError('input', 'the text is larger than the limit of 500 MiB', { hint: 'give the bytes themselves' });
}

function isReading(attempt: Attempt): attempt is Reading {
  return 'parts' in attempt;
}
