// Finds the spelt-out bytes of messages among other text. That leaves text out, so they must be beyond doubt.
import { sourceOf } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { chooseReading, onlyOne, readAs } from '../pasted/choose.ts';
import { readEscapes } from '../pasted/escapes.ts';
import { type Expectation, isMessage } from '../pasted/expectation.ts';
import { readLines } from '../pasted/lines.ts';
import { type ByteForm, Flaw, type Reading, TRUNCATED } from '../pasted/reading.ts';
import { attemptReadings, isReading } from '../pasted/readings.ts';
import { checkStatedLength } from '../pasted/wrappers.ts';
import { EXCERPT_START, type Excerpt, excerptsAt } from './excerpts.ts';
import { lineBefore, withoutMargins, withoutTypography } from './margins.ts';

/** Ids, counts and times are seldom this many bytes long and a message too. */
const CONVINCING_BYTES = 8;
const MAX_ESCAPE_DEPTH = 2;
const MAX_JOINED_SLOTS = 8;
/** The name before a value: `payload=`, `"b64": `, `bytes: [`, `x.py:93]`. */
const LABEL = /(?<![\w.])([A-Za-z_][\w.]{0,40}["']?[ \t]?(?::\d+\]|[:=]))[ \t]*(?:[\w.]{0,40}[[({<][ \t]*){0,3}$/;
/** An id, a count, a time or a shape. */
const NUMBER = /^["']?(?:0x[\da-f]{8}|[1-9][\d:.-]*|\d\d:[\d:]+|[[(][\d, ]{1,12}[\])])["']?$/;
const ONLY_THE_BYTES = 'paste the bytes and nothing else';
const CUT_MARK = /\.\.|,?[ \t]?[<[(]?(?:\.\.\.(?!\.)|\xe2\x80\xa6|truncated|snip\b|\+?\d+ more)/iy;
const CLEAN_END = /[\s,;|)\]}>'"`&<]|[.:!?](?!\S)|$/y;

export interface ValueSearch {
  readonly expectation: Expectation;
  /** The form that the user named. */
  readonly asked?: ByteForm | undefined;
  /** What an earlier line of the same log gave. A value in the same place is taken even if it is damaged. */
  readonly like?: Reading | undefined;
}

/** An excerpt, and what came of reading it. */
interface Candidate {
  readonly result: Reading | Flaw;
  readonly start: number;
  readonly end: number;
  readonly label: string;
  /** Equal for values of one shape that stand under one label or in one column. */
  readonly slot: string;
  readonly isInTable: boolean;
  readonly fits: boolean;
  /** Whether it begins as a wanted message does, though it may be damaged. */
  readonly opensWell: boolean;
  /** Whether it is too long, or too plainly bytes, to be there by chance. */
  readonly isStrong: boolean;
  readonly isNumber: boolean;
  /** Whether it is digits with no padding or bracket to end them. */
  readonly isOpenEnded?: boolean;
}

/** The values in `text`, with a part for each. Undefined if there is none beyond doubt. */
export function findValues(text: string, search: ValueSearch): Reading | Flaw | undefined {
  const candidates = candidatesIn(withoutTypography(withoutMargins(text)), search, 0);
  const joined = search.like ? undefined : joinedPieces(candidates, search.expectation);
  if (joined) return joined;
  const slots = new Set(leadersOf(candidates, search).map((leader) => leader.slot));
  if (search.like?.slot) slots.add(search.like.slot);
  // Beside a message, a damaged one is reported and never passed over.
  const taken = candidates.filter(({ slot, label, fits, opensWell, isStrong, isInTable, result }) =>
    slots.has(slot)
      ? label !== '' || fits || opensWell || (isInTable && isStrong)
      : isStrong && opensWell && result instanceof Flaw,
  );
  const flaws = (taken.length > 0 || search.like ? taken : candidates.filter(isCut)).map(({ result }) => result);
  const flaw = flaws.find((result) => result instanceof Flaw);
  return flaw ?? (taken.length > 0 ? readingOf(taken) : undefined);
}

function isCut({ result }: Pick<Candidate, 'result'>): boolean {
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
function leadersOf(candidates: readonly Candidate[], { like }: ValueSearch): readonly Candidate[] {
  const strong = candidates.filter((each) => each.isStrong && each.fits);
  if (strong.length > 0 || like) return strong;
  // A short number is likelier an id than the message, if anything else could be that.
  const hasOthers = candidates.some((each) => each.isStrong || (each.fits && !each.isNumber));
  const weak = candidates.filter((each) => each.fits && !(each.isNumber && hasOthers));
  const damaged = candidates.filter(
    (each) => !each.fits && each.opensWell && (each.isStrong || (each.label && !each.isNumber)),
  );
  const longest = [...weak, ...damaged].sort((a, b) => b.end - b.start - (a.end - a.start))[0];
  if (longest && !longest.fits) return [longest];
  const rivals = [...new Map(weak.map((each) => [each.slot, each])).values()].slice(0, 2);
  if (rivals.length > 1) {
    const advice = 'paste only the value that you mean';
    onlyOne(
      rivals.map(({ result, label }) => ({
        ...(result as Reading),
        form: 'hex',
        title: `the value after ${label || 'no label'}`,
        advice,
      })),
    );
  }
  return weak.slice(0, 1);
}

function candidatesIn(text: string, search: ValueSearch, depth: number): Candidate[] {
  const candidates: Candidate[] = [];
  const starts = new RegExp(EXCERPT_START, 'g');
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const excerpts = excerptsAt(text, match.index);
    const [first] = excerpts;
    if (!first) continue;
    const tried = excerpts.flatMap((excerpt) => candidateOf(text, excerpt, search, candidates.at(-1)) ?? []);
    const candidate = tried.find(({ fits }) => fits) ?? tried[0];
    const inner = first.shape === 'string' && !candidate?.fits ? insideString(first, search, depth) : [];
    for (const each of inner.length > 0 || !candidate ? inner : [candidate]) candidates.push(each);
    starts.lastIndex = candidate?.end ?? first.end;
  }
  return candidates;
}

/** A string may be a line of a log in its turn, as in a JSON log. */
function insideString({ text, start }: Excerpt, search: ValueSearch, depth: number): Candidate[] {
  if (depth === MAX_ESCAPE_DEPTH || !/^u?['"]/.test(text) || !/[ =:\\]|.['"]./.test(text)) return [];
  const body = readEscapes({ text, start: text.search(/['"]/) + 1, end: text.length - 1 });
  if (body instanceof Flaw || body.some((byte) => byte < 9)) return [];
  return candidatesIn(body.toString('latin1'), search, depth + 1).map((each) => ({
    ...each,
    result: each.result instanceof Flaw ? each.result.movedBy(start + 1) : each.result,
    start: start + 1 + each.start,
    end: start + 1 + each.end,
  }));
}

function candidateOf(text: string, excerpt: Excerpt, search: ValueSearch, previous?: Candidate): Candidate | undefined {
  const { expectation } = search;
  const { shape, start, end, isMarked } = excerpt;
  const isNumber = NUMBER.test(excerpt.text.slice(0, 40));
  const gap = previous && start - previous.end < 80 ? text.slice(previous.end, start) : undefined;
  const isNextItem = gap !== undefined && /^[\s,[\]]*$/.test(gap) && previous!.slot.startsWith(shape);
  const isBrokenOff = gap !== undefined && continues(previous!, gap, excerpt);
  const { label, slot, isInTable } = isNextItem || isBrokenOff ? previous! : placeOf(text, excerpt);
  const isInProse = isNumber && shape === 'word' && /\w $/.test(text.slice(Math.max(0, start - 2), start));
  if ((isInProse && !isBrokenOff) || isIncidental(text, excerpt, label, expectation)) return undefined;

  // Most of a long log is times and ids, which need not be read once it is known where its messages stand.
  if (search.like && slot !== search.like.slot && !isMarked && end - start <= CONVINCING_BYTES) return undefined;

  const reading = readExcerpt(excerpt.text, search);
  const isPlainString =
    !(reading instanceof Flaw) && reading?.form === 'escaped' && !isMarked && !excerpt.text.includes('\\');
  if (!reading || isPlainString) return undefined;
  // Padding looks like the end of a label.
  const followsValue = /^(?:[\w+/]{4})*[\w+/]{3}=$/.test(label) && expectation.fits?.(Buffer.from(label, 'base64'));
  if (isBrokenOff || followsValue) {
    const result = new Flaw(previous?.end ?? start, 'these digits are not one value', ONLY_THE_BYTES);
    return { result, start, end, label, slot, isInTable, fits: false, opensWell: true, isStrong: true, isNumber };
  }
  const result = reading instanceof Flaw ? reading.movedBy(start) : (flawAround(text, excerpt, reading) ?? reading);
  const bytes = reading instanceof Flaw ? openingOf(excerpt, reading) : reading.parts[0]!;
  const fits = !(result instanceof Flaw) && isMessage(result, expectation) && (bytes.length > 0 || isNextItem);
  const isStrong =
    isMarked || isCut({ result }) || (bytes.length >= CONVINCING_BYTES && (fits || /\d/.test(excerpt.text)));
  const opensWell = expectation.opensWell(bytes);
  const isOpenEnded = isDigits(excerpt) && !isMarked;
  return { result, start, end, label, slot, isInTable, fits, opensWell, isStrong, isNumber, isOpenEnded };
}

function placeOf(text: string, { shape, start }: Excerpt): Pick<Candidate, 'label' | 'slot' | 'isInTable'> {
  const before = lineBefore(text, start);
  const label = LABEL.exec(before.slice(-120))?.[1] ?? '';
  const column = shape === 'dump' ? 0 : before.split(/[|,;\t]/).length;
  return {
    label,
    slot: `${shape} ${label.replace(/:\d+\]$/, '') || column}`,
    isInTable: /(?:[,;\t]"?|\| *)$/.test(before),
  };
}

/** Whether `excerpt` looks like more of the digits of `previous`, parted from them by a slip. */
function continues(previous: Candidate, gap: string, excerpt: Excerpt): boolean {
  if (!previous.fits || !previous.isOpenEnded || !isDigits(excerpt) || /[\w\n|,;\t]/.test(gap)) return false;
  return gap.trim() !== '' || !previous.isStrong || !NUMBER.test(excerpt.text.slice(0, 40));
}

/** Whether only the characters around it show where it starts and ends. */
function isDigits({ shape }: Excerpt): boolean {
  return shape === 'word' || shape === 'cells';
}

/** A key, or the value of one of the message's own fields, is no serialized message. */
function isIncidental(
  text: string,
  { shape, start, end, isMarked }: Excerpt,
  label: string,
  expectation: Expectation,
): boolean {
  if (shape === 'string' && !isMarked && /^\s*:(?!:)/.test(text.slice(end, end + 8))) return true;
  return (
    expectation.type !== undefined &&
    label.endsWith(':') &&
    expectation.hasField(label.replace(/\W+$/, '')) &&
    !/^b['"]/.test(text.slice(start, start + 2))
  );
}

function readExcerpt(text: string, { expectation, asked }: ValueSearch): Reading | Flaw | undefined {
  const lines = text.includes('\n') && readLines(sourceOf(Buffer.from(text, 'latin1')), expectation, asked);
  try {
    if (lines) return { ...lines, parts: [...lines.batches].flat() };
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
  }
  return asked ? readAs(text, asked, expectation) : chooseReading(text, expectation);
}

/** What the text around a sound value says against it: that it was cut, or is not all there. */
function flawAround(text: string, { shape, start, end }: Excerpt, { parts }: Reading): Flaw | undefined {
  CUT_MARK.lastIndex = shape === 'dump' ? end + 1 : end;
  // After a closing quote or bracket, an ellipsis is a matter of prose unless a list goes on.
  const isOpenEnded = (shape !== 'string' && shape !== 'list') || /[['"]\s*,?\s*$/.test(lineBefore(text, start));
  const cut = isOpenEnded ? CUT_MARK.exec(text) : null;
  if (cut)
    return new Flaw(
      cut.index + cut[0].search(/[^ \t,]/),
      'an ellipsis stands where bytes were left out',
      TRUNCATED,
      true,
    );
  CLEAN_END.lastIndex = end;
  if (
    (shape === 'word' || shape === 'cells') &&
    !(CLEAN_END.test(text) && /^$|[\s=:,;|([{<>'"`]/.test(text[start - 1] ?? ''))
  ) {
    return new Flaw(end, 'other characters run into this value', ONLY_THE_BYTES);
  }
  return parts.length === 1 ? checkStatedLength({ text, start, end }, parts[0]!.length) : undefined;
}

/** The bytes before the flaw in a value, as far as they can be read. */
function openingOf({ text, shape }: Excerpt, flaw: Flaw): Buffer {
  const opening = text.slice(0, Math.min(flaw.at > 3 ? flaw.at : text.length, 64));
  const inner = shape === 'string' || shape === 'list' ? opening.replace(/^\w?['"]|^<Buffer|^[[{(<]+/, '') : opening;
  const attempts = [0, 1, 2, 3].flatMap((less) => attemptReadings(inner.slice(0, inner.length - less), undefined));
  const readings = attempts.filter(isReading);
  return (readings.find(({ form }) => form !== 'base64') ?? readings[0])?.parts[0] ?? Buffer.alloc(0);
}
