// Reads each stretch of a text that may be a value, and notes the evidence for and against its being a message.
import { sourceOf } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { chooseReading, readAs } from '../pasted/choose.ts';
import { readEscapes } from '../pasted/escapes.ts';
import { type Expectation, isMessage } from '../pasted/expectation.ts';
import { readLines, startsOver } from '../pasted/lines.ts';
import { type ByteForm, Flaw, ONLY_THE_BYTES, type Reading, TRUNCATED } from '../pasted/reading.ts';
import { attemptReadings, isReading } from '../pasted/readings.ts';
import { checkStatedLength } from '../pasted/wrappers.ts';
import { EXCERPT_START, type Excerpt, type ExcerptKind, excerptsAt } from './excerpts.ts';
import { CUT_MARK, lineBefore, MAX_ESCAPE_DEPTH } from './margins.ts';

/** Ids, counts and times are seldom this many bytes long and a message too. */
const CONVINCING_BYTES = 8;
/** Two runs of digits that are further apart than this are two values. */
const MAX_JUNK_CHARACTERS = 12;
/** The name before a value: `payload=`, `"b64": `, `bytes: [`, `x.py:93]`. */
const LABEL = /(?<![\w.])([A-Za-z_][\w.]{0,40}["']?[ \t]?(?::\d+\]|[:=]))[ \t]*(?:[\w.]{0,40}[[({<][ \t]*){0,3}$/;
/** An id, a count, a time or a shape. */
const NUMBER = /^["']?(?:0x[\da-f]{8}|[1-9][\d:.-]*|\d\d:[\d:]+|[[(][\d, ]{1,12}[\])])["']?$/;
const CUT_AFTER_VALUE = new RegExp(`\\.\\.|,?[ \\t]?${CUT_MARK}`, 'iy');
const CLEAN_START = /^$|[\s=:,;|([{<>'"`]/;
const CLEAN_END = /[\s,;|)\]}>'"`&<]|[.:!?](?!\S)|$/y;

export interface ValueSearch {
  readonly expectation: Expectation;
  /** The form that the user named. */
  readonly asked?: ByteForm | undefined;
  /** What an earlier line of the same log gave. A value in the same place is taken even if it is damaged. */
  readonly like?: Reading | undefined;
}

/** Where a value stands on its line. */
interface Place {
  readonly label: string;
  /** Equal for values of one shape that stand under one label or in one column. */
  readonly slot: string;
  readonly isInTable: boolean;
}

/** An excerpt, and what came of reading it. */
export interface Candidate extends Place {
  readonly shape: ExcerptKind;
  readonly start: number;
  readonly end: number;
  readonly result: Reading | Flaw;
  /** Its first value, or as much of that as can be read. */
  readonly bytes: Buffer;
  readonly fits: boolean;
  /** Whether it begins as a wanted message does, though it may be damaged. */
  readonly opensWell: boolean;
  /** Whether it is too long, or too plainly bytes, to be there by chance. */
  readonly isStrong: boolean;
  readonly isNumber: boolean;
}

export function candidatesIn(text: string, search: ValueSearch, depth = 0): Candidate[] {
  const candidates: Candidate[] = [];
  const starts = new RegExp(EXCERPT_START, 'g');
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const excerpts = excerptsAt(text, match.index);
    const [first] = excerpts;
    if (!first) continue;
    const previous = candidates.at(-1);
    const tried = excerpts.flatMap((excerpt) => candidateOf(text, excerpt, search, previous) ?? []);
    const candidate = tried.find(({ fits }) => fits) ?? tried[0];
    const inner = first.shape === 'string' && !candidate?.fits ? insideString(first, search, depth) : [];
    for (const each of inner) candidates.push(each);
    if (candidate && inner.length === 0) {
      const isSlip = isBrokenOff(text, candidate, previous, search.expectation);
      candidates.push(isSlip ? asSlip(candidate, previous) : candidate);
    }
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
  const { expectation, like } = search;
  const { shape, start, end, isMarked } = excerpt;
  const isNumber = NUMBER.test(excerpt.text.slice(0, 40));
  const isNextItem = previous?.shape === shape && /^(?!\[?$)[\s,[\]]{0,80}$/.test(text.slice(previous.end, start));
  const { label, slot, isInTable } = isNextItem ? previous : placeOf(text, excerpt);
  const isCountInProse = isNumber && shape === 'word' && /\w $|\w\[$/.test(text.slice(Math.max(0, start - 2), start));
  // Most of a long log is times and ids, which need not be read once it is known where its messages stand.
  const isElsewhere = like && slot !== like.slot && !isMarked && end - start <= CONVINCING_BYTES;
  if ((isCountInProse && !(isNextItem && !previous.isStrong)) || isElsewhere) return undefined;
  if (isKeyOrField(text, excerpt, label, expectation)) return undefined;

  const reading = readExcerpt(excerpt.text, search);
  const isWords =
    !(reading instanceof Flaw) && reading?.form === 'escaped' && !isMarked && !excerpt.text.includes('\\');
  if (!reading || isWords) return undefined;
  const result = reading instanceof Flaw ? reading.movedBy(start) : (flawAround(text, excerpt, reading) ?? reading);
  const bytes = reading instanceof Flaw ? openingOf(excerpt, reading) : reading.parts[0]!;
  const isItem = isNextItem || (isMarked && text[start - 1] === '[');
  const fits = !(result instanceof Flaw) && isMessage(result, expectation) && (bytes.length > 0 || isItem);
  const isLong = bytes.length >= CONVINCING_BYTES && (fits || /\d/.test(excerpt.text));
  const isStrong = isMarked || isLong || (result instanceof Flaw && result.isFinal);
  const opensWell = expectation.opensWell(bytes);
  return { shape, start, end, label, slot, isInTable, result, bytes, fits, opensWell, isStrong, isNumber };
}

function placeOf(text: string, { shape, start }: Excerpt): Place {
  const before = lineBefore(text, start);
  const label = LABEL.exec(before.slice(-120))?.[1] ?? '';
  const column = shape === 'dump' ? 0 : before.split(/[|,;\t]/).length;
  const slot = `${shape} ${label.replace(/:\d+\]$/, '') || column}`;
  return { label, slot, isInTable: /(?:[,;\t]"?|\| *)$/.test(before) };
}

/** A key, or the value of one of the message's own fields, is no serialized message. */
function isKeyOrField(text: string, excerpt: Excerpt, label: string, { type, hasField }: Expectation): boolean {
  const isKey =
    excerpt.shape === 'string' && !excerpt.isMarked && /^\s*:(?!:)/.test(text.slice(excerpt.end, excerpt.end + 8));
  const isField = type !== undefined && label.endsWith(':') && hasField(label.replace(/\W+$/, ''));
  return isKey || (isField && !/^b['"]/.test(excerpt.text));
}

function readExcerpt(text: string, { expectation, asked }: ValueSearch): Reading | Flaw | undefined {
  try {
    const lines = text.includes('\n') && readLines(sourceOf(Buffer.from(text, 'latin1')), expectation, asked);
    if (lines) return { ...lines, parts: [...lines.batches].flat() };
    return asked ? readAs(text, asked, expectation) : chooseReading(text, expectation);
  } catch (error) {
    // It is an error only if this turns out to be the value.
    if (error instanceof TfwireError) return new Flaw(0, `in the value that starts here: ${error.message}`, error.hint);
    throw error;
  }
}

/** What the text around a sound value says against it: that it was cut, or is not all there. */
function flawAround(text: string, { shape, start, end }: Excerpt, { parts }: Reading): Flaw | undefined {
  // After a closing quote or bracket, an ellipsis is a matter of prose unless a list goes on.
  const mayGoOn = (shape !== 'string' && shape !== 'list') || /[['"]\s*,?\s*$/.test(lineBefore(text, start));
  CUT_AFTER_VALUE.lastIndex = shape === 'dump' ? end + 1 : end;
  const cut = mayGoOn ? CUT_AFTER_VALUE.exec(text) : null;
  if (cut) {
    return new Flaw(
      cut.index + cut[0].search(/[^ \t,]/),
      'an ellipsis stands where bytes were left out',
      TRUNCATED,
      true,
    );
  }
  CLEAN_END.lastIndex = end;
  const isSetOff = CLEAN_END.test(text) && CLEAN_START.test(text[start - 1] ?? '');
  if (isDigits(shape) && !isSetOff) return new Flaw(end, 'other characters run into this value', ONLY_THE_BYTES);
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

/**
 * Whether `next` is more of the digits before it, parted from them by a stray character or word. If that falls between
 * two fields, either half is a message by itself, and taking it would lose the other.
 */
function isBrokenOff(
  text: string,
  next: Candidate,
  previous: Candidate | undefined,
  expectation: Expectation,
): boolean {
  if (!isDigits(next.shape)) return false;
  // Base64's padding looks like the end of a label.
  if (/^(?:[\w+/]{4})*[\w+/]{3}=$/.test(next.label) && expectation.fits?.(Buffer.from(next.label, 'base64')))
    return true;
  if (next.fits && next.label === '' && followsGarbledHex(text, next, expectation)) return true;
  if (!previous || !(previous.fits || next.fits)) return false;
  if (!isDigits(previous.shape) && !(previous.shape === 'list' && next.shape === 'cells')) return false;
  const gap = text.slice(previous.end, next.start);
  // A list that was closed too early, as in `[8, 3], 26, 1, 65]`.
  if (previous.shape === 'list' && /^, ?$/.test(gap)) return true;
  const hasOwnLabel = /[a-z]["']? ?[:=]\W*$/i.test(gap) && /^\W/.test(gap);
  if (gap.length > MAX_JUNK_CHARACTERS || hasOwnLabel) return false;
  if (previous.isNumber && /[|,;\t\n\] ]/.test(gap) && !previous.label) return false;

  // A word, a bracket or a line end more often parts two things than breaks one, so it takes more evidence.
  if (text[previous.end - 1] === '=' || /[\n\]]|[a-z]{2}/i.test(gap) || previous.shape === 'list') {
    const isInProse = /\b[a-z]{4,}\b/i.test(text.slice(next.end, next.end + 80).split('\n')[0]!);
    if (next.isNumber || (gap.includes('\n') && (isInProse || next.isInTable))) return false;
    if (previous.fits && next.fits && startsOver(previous.bytes, next.bytes, expectation.type) !== false) return false;
    const isHex = ({ start, end }: Candidate) => /^[\da-f\s]+$/i.test(text.slice(start, end));
    const isLeftOver = !next.fits && next.end - next.start >= CONVINCING_BYTES && isHex(previous) && isHex(next);
    return isLeftOver || makeOneMessage(text, previous, next, expectation);
  }
  if (previous.shape === 'cells' && next.shape === 'cells' && !previous.isNumber && !next.isNumber) return true;
  return (previous.fits && /^[^\w|,;\t]+$/.test(gap)) || makeOneMessage(text, previous, next, expectation);
}

/** Whether a few hex digits with junk in them, too spoilt to be a candidate, are the opening of the value after them. */
function followsGarbledHex(text: string, { start, end }: Candidate, expectation: Expectation): boolean {
  const { isWellFormed, fits = isWellFormed } = expectation;
  const before = text.slice(Math.max(0, start - 2 * MAX_JUNK_CHARACTERS), start);
  const opening = /(?<![\w.:/-])(?:0|\d[a-f])[^.:/,\t-]*$/i.exec(before)?.[0];
  const digits = text.slice(start, end).replace(/\s/g, '');
  if (!opening || /[^\da-f]/i.test(digits)) return false;
  const mended = opening.replace(/\b[a-z]*[g-z][a-z]*\b|[^\da-f]/gi, '') + digits;
  return mended.length % 2 === 0 && fits(Buffer.from(mended, 'hex'));
}

function makeOneMessage(text: string, first: Candidate, second: Candidate, expectation: Expectation): boolean {
  const { isWellFormed, fits = isWellFormed } = expectation;
  if (first.bytes.length > 0 && second.bytes.length > 0 && fits(Buffer.concat([first.bytes, second.bytes])))
    return true;
  // The break need not fall between two bytes.
  const mended = readExcerpt(text.slice(first.start, first.end) + text.slice(second.start, second.end), {
    expectation,
  });
  return mended !== undefined && !(mended instanceof Flaw) && isMessage(mended, expectation);
}

function asSlip(candidate: Candidate, previous: Candidate | undefined): Candidate {
  const result = new Flaw(
    previous && candidate.start - previous.end <= MAX_JUNK_CHARACTERS ? previous.end : candidate.start,
    'these digits are not one value',
    ONLY_THE_BYTES,
  );
  return { ...candidate, result, fits: false, opensWell: true, isStrong: true };
}

/** Whether only the characters around a value show where it starts and ends. */
function isDigits(shape: ExcerptKind): boolean {
  return shape === 'word' || shape === 'cells';
}
