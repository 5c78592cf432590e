// Finds the spelt-out bytes of messages among other text. That leaves text out, so they must be beyond doubt.
import { onlyOne } from '../pasted/choose.ts';
import { type Expectation, isMessage } from '../pasted/expectation.ts';
import { Flaw, type Reading } from '../pasted/reading.ts';
import { type Candidate, candidatesIn, type ValueSearch } from './candidates.ts';
import { withoutMargins, withoutTypography } from './margins.ts';

const MAX_JOINED_SLOTS = 8;

/** The values in `text`, with a part for each. Undefined if there is none beyond doubt. */
export function findValues(text: string, search: ValueSearch): Reading | Flaw | undefined {
  const candidates = candidatesIn(withoutTypography(withoutMargins(text)), search);
  const joined = search.like ? undefined : joinedPieces(candidates, search.expectation);
  if (joined) return joined;
  const leaders = leadersOf(candidates, search);
  const slots = new Set(leaders.map((leader) => leader.slot));
  // Netty logs the number in a ping under the same label as gRPC's frames.
  const areFrames = (search.like?.parts[0] ?? leaders[0]?.bytes)?.[0] === 0;
  if (search.like?.slot) slots.add(search.like.slot);
  // Beside a message, a damaged one is reported and never passed over.
  const taken = candidates.filter(({ slot, label, fits, opensWell, isStrong, isInTable, isNumber, result }) =>
    slots.has(slot) && !(isNumber && areFrames)
      ? label !== '' || fits || opensWell || (isInTable && isStrong)
      : isStrong && opensWell && result instanceof Flaw,
  );
  const flaws = (taken.length > 0 || search.like ? taken : candidates.filter(isCut)).map(({ result }) => result);
  const flaw = flaws.find((result) => result instanceof Flaw);
  return flaw ?? (taken.length > 0 ? readingOf(taken) : undefined);
}

function isCut({ result }: Candidate): boolean {
  return result instanceof Flaw && result.isFinal;
}

/** None of `taken` may be flawed. */
function readingOf(taken: readonly Candidate[]): Reading {
  const { label, slot, result } = taken[0]!;
  const where = label === '' ? 'leaving out the text around it' : `taking what follows ${label.replace(/["']/, '')}`;
  const parts = taken.flatMap((each) => (each.result as Reading).parts);
  return { ...(result as Reading), title: `${(result as Reading).title}, ${where}`, slot, parts };
}

/** A logger may print one long value in pieces, each on a line with its own prefix. */
function joinedPieces(candidates: readonly Candidate[], expectation: Expectation): Reading | undefined {
  const slots = new Set(candidates.filter((each) => each.isStrong && !each.fits).map((each) => each.slot));
  for (const slot of [...slots].slice(0, MAX_JOINED_SLOTS)) {
    const pieces = candidates.filter((each) => each.slot === slot);
    if (pieces.length < 2 || pieces.some(({ result }) => result instanceof Flaw)) continue;
    const { parts, title, ...spelling } = readingOf(pieces);
    if (parts.every((part) => expectation.isWellFormed(part))) continue;
    const whole = { ...spelling, title: `${title}, with ${parts.length} pieces joined`, parts: [Buffer.concat(parts)] };
    if (isMessage(whole, expectation)) return whole;
  }
  return undefined;
}

/** The candidates that show where the messages are. */
function leadersOf(candidates: readonly Candidate[], { like, expectation }: ValueSearch): readonly Candidate[] {
  const strong = candidates.filter((each) => each.isStrong && each.fits);
  // With no type, values under two labels may be a request and its response.
  if (!expectation.fits) refuseRivals(strong.filter((each) => each.label.endsWith('=')));
  if (strong.length > 0 || like) return strong;
  // A short number is likelier an id than the message, if anything else could be that.
  const hasOthers = candidates.some((each) => each.isStrong || (each.fits && !each.isNumber));
  const weak = candidates.filter((each) => each.fits && !(each.isNumber && hasOthers));
  const damaged = candidates.filter(
    (each) => !each.fits && each.opensWell && (each.isStrong || (each.label && !each.isNumber)),
  );
  const longest = [...weak, ...damaged].sort((a, b) => b.end - b.start - (a.end - a.start))[0];
  if (longest && !longest.fits) return [longest];
  refuseRivals(weak);
  return weak.slice(0, 1);
}

/** Throws if two of `sound` differ both in their bytes and in where they stand. */
function refuseRivals(sound: readonly Candidate[]): void {
  const rivals = [...new Map(sound.map((each) => [each.slot, each])).values()].slice(0, 2);
  if (rivals.length < 2) return;
  onlyOne(
    rivals.map(({ result, label }) => ({
      ...(result as Reading),
      form: 'hex',
      title: `the value after ${label || 'no label'}`,
      advice: 'paste only the value that you mean',
    })),
  );
}
