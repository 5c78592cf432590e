// Picks among the ways in which one pasted value can be read.
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { KNOWN_DUMPS } from './dump-cells.ts';
import type { Expectation } from './expectation.ts';
import { type ByteForm, Flaw, type Reading } from './reading.ts';
import { attemptReadings, isReading } from './readings.ts';

/** Reads `text` in the form that the user named. */
export function readAs(text: string, form: ByteForm, expectation: Expectation): Reading | Flaw {
  const attempts = attemptReadings(text, form);
  const own = attempts.filter((each) => each.form === form);
  const readings = own.filter(isReading);
  if (readings.length > 0) return bestOf(readings, expectation) ?? readings[0]!;
  const [first] = own.length > 0 ? own : attempts;
  if (first && 'flaw' in first) return first.flaw;
  return new Flaw(0, `this is not ${form}`, first && `try --from ${first.form}`);
}

/**
 * The reading that makes a message or, failing that, the likeliest reading or what is wrong with it. Undefined if the
 * text is in no pasted form. Throws if two readings make different messages.
 */
export function chooseReading(text: string, expectation: Expectation): Reading | Flaw | undefined {
  const attempts = attemptReadings(text, undefined).filter((each) => isReading(each) || each.flaw.hint);
  const [likeliest] = attempts;
  if (!likeliest) return undefined;
  if (expectation.isRaw) return isReading(likeliest) ? (likeliest.doubt ?? likeliest) : likeliest.flaw;
  // Hex with a digit missing is often sound base64 by chance, so that takes more than being well formed.
  const chosen = bestOf(attempts.filter(isReading), expectation, !isReading(likeliest));
  return chosen ?? (isReading(likeliest) ? (likeliest.doubt ?? likeliest) : likeliest.flaw);
}

/** The one reading that makes a message, if there is one. */
export function bestOf(readings: readonly Reading[], expectation: Expectation, mustFit = false): Reading | undefined {
  const sound = readings.filter(({ parts }) => parts.every((part) => expectation.isWellFormed(part)));
  if (sound.length === 1 && !mustFit && sound[0] === readings[0] && !sound[0]!.doubt) return sound[0];
  const fitting = sound.filter(({ parts }) => parts.every((part) => expectation.fits?.(part)));
  if (fitting.length > 0) return onlyOne(fitting);
  // Failing that, any run of hex digits is also base64, and should be reported as the damaged hex that it is.
  const isHex = readings[0]?.form === 'hex';
  const rest = sound.filter(({ form, doubt }) => !(isHex && form === 'base64') && !(doubt && expectation.fits));
  return rest.length > 0 && !mustFit ? onlyOne(rest) : undefined;
}

/** Throws, naming two of them, unless all `readings` give the same bytes. */
export function onlyOne(readings: readonly Reading[]): Reading {
  const first = readings[0]!;
  const other = readings.slice(1).find(({ parts }) => !Buffer.concat(parts).equals(Buffer.concat(first.parts)));
  if (!other) return first;
  const describe = ({ title, parts: [bytes] }: Reading) => {
    const opening = bytes!.toString('hex', 0, 8).replace(/..\B/g, '$& ');
    return `as ${title} (${plural(bytes!.length, 'byte')}: ${opening}${bytes!.length > 8 ? ' ...' : ''})`;
  };
  const otherwise = first.form === 'escaped' ? 'put it in quotes, to show where it starts and ends' : KNOWN_DUMPS;
  const byForm = first.form === other.form ? otherwise : `say which with --from ${first.form} or --from ${other.form}`;
  throw new TfwireError('input', `ambiguous: a valid message both ${describe(first)} and ${describe(other)}`, {
    hint: other.advice && first.form === other.form ? other.advice : byForm,
  });
}
