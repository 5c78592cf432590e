/** What a log or a sentence puts around a value is short. */
const MARGIN_BYTES = 240;

/** The end of `name:`, `"name":`, `name=` or `file.py:93]`, or the space before a bytes literal. No name is hex. */
const LABEL_END = /[g-z][\w.]*["']?:[ \t]*|\b(?=[a-z_]*[g-z])[a-z_]{3,}=(?!=)|:\d+\] +|\s(?=b['"])/g;
const OPENING = /^(?:\xe2\x80[\x98\x9c]|[<[])/;
/** Closing marks and the punctuation of a sentence, but never an ellipsis. */
const CLOSING = /(?:\xe2\x80[\x99\x9d]|[>\]])?(?:[,;]|(?<!\.)\.)?\s*$/;
/** What may follow `name:` in text format: a string, a list, a message, a number or a constant. */
const TEXT_VALUE = /^(?:["'[{<#-]|(?:[\d.]+(?:e[+-]?\d+)?f?|0x\w+|[A-Z_\d]+|[a-z]+|True|False)(?!\w))/;

/** A value on a line of other text. */
export interface Excerpt {
  /** The whole text, with all but the value blanked out so that positions hold. */
  readonly text: string;
  /** What came just before the value. */
  readonly label: string;
}

/**
 * The places where a value may stand in a line of a log or a sentence, the longest first. If the line opens like text
 * format, only a value that text format could not hold is offered.
 */
export function* excerptsOf(input: Buffer, opensLikeText: boolean): Generator<Excerpt> {
  // A label is on the first line, or is a Python prompt, and ends before any escape.
  const head = /^(?:>>> [^\n\\]*\n)?[^\n\\]*/.exec(input.toString('latin1', 0, MARGIN_BYTES))![0];
  const tail = input.toString('latin1', Math.max(0, input.length - MARGIN_BYTES));
  const closing = CLOSING.exec(tail)![0];
  const starts = Array.from(head.matchAll(LABEL_END), (match) => match.index + match[0].length);

  for (const start of opensLikeText ? starts : [0, ...starts]) {
    const [before, value] = [head.slice(0, start), head.slice(start)];
    if (opensLikeText && (TEXT_VALUE.test(value.replace(/^b['"]/, '\\')) || /[#{]/.test(before))) continue;
    // An earlier literal is a second value, and not a label.
    if (/\bb['"]/.test(before)) return;
    const opening = OPENING.exec(value)?.[0] ?? '';
    if (opening !== '' && /^[,;.\s]*$/.test(closing)) continue;
    if (start === 0 && opening === '' && closing.trim() === '') continue;
    const blanks = before.replace(/./g, ' ') + ' '.repeat(opening.length);
    const label = /[!-~]*(?=\s*$)/.exec(before)![0];
    yield { text: blanks + input.toString('latin1', blanks.length, input.length - closing.length), label };
  }
}
