import { TfwireError } from '../../base/error.ts';
import { advance, positionAt } from '../../base/position.ts';
import { describeCharacter } from '../../base/unicode.ts';

export const BYTE_FORMS = ['auto', 'binary', 'hex', 'base64', 'escaped', 'decimal'] as const;
export type FormChoice = (typeof BYTE_FORMS)[number];
export type ByteForm = Exclude<FormChoice, 'auto'>;

/** Text is held as one string, and V8's longest is just over this. It also caps what a dump's `*` stands for. */
export const MAX_PASTED_BYTES = 500 * 2 ** 20;

export const DUMP_TITLE = 'a hex dump';

/** How bytes are written as text. */
export interface Spelling {
  /** The value of `--from` that asks for it. */
  readonly form: ByteForm;
  /** As in "read stdin as a hex dump". */
  readonly title: string;
  /** Whether it is Python's bytes literal. */
  readonly isPython?: boolean | undefined;
  /** For a value among other text: the label or the column that it stands under. */
  readonly slot?: string | undefined;
  /** Whether several lines were taken for one value. */
  readonly isJoined?: boolean;
}

/** One way to take the input. */
export interface Reading extends Spelling {
  /** Several when a list of literals was pasted. */
  readonly parts: readonly Buffer[];
  /** What to report instead if the bytes turn out to be no message. */
  readonly doubt?: Flaw | undefined;
  /** How to tell it from another reading in the same form. */
  readonly advice?: string;
}

/** Why text is not in some form. */
export class Flaw {
  constructor(
    readonly at: number,
    readonly reason: string,
    /** Set when the text is plainly meant to be in this form, which makes the flaw worth reporting unasked. */
    readonly hint?: string,
    /** Whether the value is incomplete, so that no piece of it may be taken instead. */
    readonly isFinal = false,
  ) {}

  /** The same flaw, in a longer text that has `offset` more characters in front. */
  movedBy(offset: number): Flaw {
    return new Flaw(this.at + offset, this.reason, this.hint, this.isFinal);
  }

  /** `text` starts at `firstLine` of the input. */
  toError(text: string, firstLine = 1): TfwireError {
    const before = Buffer.from(text.slice(0, this.at), 'latin1').toString();
    const { line, column } = advance({ line: firstLine, column: 1 }, positionAt(before, before.length));
    return new TfwireError('input', `line ${line}, column ${column}: ${this.reason}`, { hint: this.hint });
  }
}

/** Part of the pasted text, which has one character for each byte. */
export interface Span {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const ELLIPSIS = /\.\.\.|\xe2\x80\xa6/;

export function findEllipsis({ text, start, end }: Span): Flaw | undefined {
  const at = text.slice(start, end).search(ELLIPSIS);
  if (at < 0) return undefined;
  return new Flaw(start + at, 'an ellipsis stands where bytes were left out', TRUNCATED);
}

export const ONLY_THE_BYTES = 'paste the bytes and nothing else';
export const TRUNCATED = 'the paste is truncated; print the value in full, as hex or base64, and copy all of it';

/** The flaw for a character that has no place in a form. After this many that do, it is taken for a slip. */
export function unexpected({ text, start, end }: Span, at: number, wanted: string, convincing = 8): Flaw {
  const isAfterData = at - start >= 4 || /\d/.test(text.slice(start, at));
  const ellipsis = isAfterData && findEllipsis({ text, start: at, end: Math.min(end, at + 3) });
  if (ellipsis) return ellipsis;
  const [character] = Buffer.from(text.slice(at, at + 4), 'latin1').toString();
  const advice = character === '*' ? 'print repeated rows too, with -v' : ONLY_THE_BYTES;
  const reason = `expected ${wanted} but found ${at < end ? describeCharacter(character!) : 'the end'}`;
  const isConvincing = at - start >= convincing || (isAfterData && text.charCodeAt(at) > 0x7f);
  return new Flaw(at, reason, isConvincing ? advice : undefined);
}

/** The value of a hex digit's character code, or 16 or more for any other. */
export function digitValue(code: number): number {
  if (code >= 0x30 && code <= 0x39) return code - 0x30;
  const letter = code | 0x20;
  return letter >= 0x61 && letter <= 0x66 ? letter - 0x57 : 16;
}

export function isSpace(code: number): boolean {
  return code === 0x20 || (code >= 9 && code <= 13);
}

export function trimmed({ text, start, end }: Span): Span {
  let [from, to] = [start, end];
  while (from < to && isSpace(text.charCodeAt(from))) from++;
  while (to > from && isSpace(text.charCodeAt(to - 1))) to--;
  return { text, start: from, end: to };
}
