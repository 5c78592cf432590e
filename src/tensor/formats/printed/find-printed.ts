// Finds the tensors that Python and C++ printed in a text, such as a log or the repr of a dict.
import { TfwireError } from '../../../base/error.ts';
import type { Tensor } from '../../core/tensor.ts';
import { DEBUG_STRING_OPENING, readDebugString } from './debug-string.ts';
import { readEntryAt } from './list-text.ts';
import { isUntyped, tensorFromText, type ValueOptions } from './parse-values.ts';

export interface PrintedTensor {
  /** The key or label before it, as in `{'loss': <tf.Tensor` or `loss=tf.Tensor(`, or a variable's name. Often empty. */
  readonly name: string;
  readonly tensor: Tensor;
  readonly isUntyped?: boolean;
}

export interface PrintedSearch extends ValueOptions {
  /** Whether a tensor of this name is wanted. One that is not is not read, so it may have been shortened. */
  wants(name: string): boolean;
}

/** Tells a call with values from one in a traceback, such as `np.array(items)`. */
const LITERAL = String.raw`\s*(?:[-[\d.]|b?['"]|(?:True|False|nan|inf)\b)`;

/** Where a tensor opens that says what it is. A symbolic one has no values, and is passed over. */
export const WRAPPED = [
  String.raw`<tf\.(?:Tensor:|Variable ')(?=[^<>\n]*numpy=)|<Variable path=(?=[^<>\n]*value=)`,
  DEBUG_STRING_OPENING,
  String.raw`(?<![\w.])(?:tf\.Tensor|(?:np|numpy)\.(?:float|u?int|complex)\d+)\(`,
  String.raw`(?<![\w.]|numpy=\s{0,9})(?:tf\.constant|(?:(?:np|numpy|jnp)\.|Device)?[aA]rray)\((?=${LITERAL})`,
  String.raw`(?<![\w.])np\.(?:True|False)_`,
].join('|');

const ENTRY = String.raw`[-+]?(?:\d[\d.e+-]*|nan|inf)(?=[\s,\]])`;
/** Where a plain list opens that is no process id, time or index: a nested one, several floats, or the value of a key. */
export const BARE_LIST = [
  String.raw`(?<![\w[\])])\[(?:\s*\[){1,32}\s*${ENTRY}`,
  String.raw`(?<![\w[\])])\[\s*(?=[^\]]{0,200}\.)${ENTRY}[\s,]+${ENTRY}`,
  String.raw`(?<=['"]: ?)\[\s*${ENTRY}`,
].join('|');

const ANY_WRAPPED = new RegExp(WRAPPED);
const WRAPPED_OR_QUOTING = new RegExp(String.raw`(${WRAPPED})|\\.|["\n]`, 'g');
const LABEL = /(?:['"]([^'"]+)['"]\s*:|([\w/.]+)\s*=|(?<![\w:.])((?:[a-z_]|[A-Z][a-z])[\w/]*):)\s*$/;
const MAX_LABEL_LENGTH = 200;
const VARIABLE_NAME = /<tf\.Variable '([^']*)'|<Variable path=([^,]*)/y;
/** An unfinished tensor longer than this is read again only once the text has doubled, which keeps the work linear. */
const EAGER_RETRY_LENGTH = 64 * 1024;

/** What is printed in place of a tensor's values, and what to print instead. */
const WITHOUT_VALUES: readonly (readonly [opening: RegExp, what: string, hint: string])[] = [
  [
    /^\s*(?:Tensor\("|<tf\.(?:Tensor|Variable) '|<Keras(?:Tensor|Variable)|TensorSpec\()/,
    'a symbolic tensor, which has no values',
    'print it with tf.print, or run the function eagerly',
  ],
  [/^\s*<tf\.RaggedTensor/, 'a ragged tensor', 'print its .values and .row_splits, or its .to_tensor()'],
  [
    /^(?:.{0,200} {2})?(?:[a-z]+\d\w*|bool|string)\[[\d,]*\] {2}\S/m,
    "tfwire's display for people, which rounds and shortens",
    'use --format json, which reads back exactly',
  ],
];

/** What the first printed tensor in `text` holds. One inside a string, as in a message's text format, does not count. */
export function firstPrintedHolds(text: string): 'strings' | 'numbers' | undefined {
  if (!ANY_WRAPPED.test(text)) return undefined;
  let isInString = false;
  for (const { 0: token, 1: opening, index } of text.matchAll(WRAPPED_OR_QUOTING)) {
    if (token === '"' || token === '\n') isInString = token === '"' && !isInString;
    if (!opening || isInString) continue;
    const rest = text.slice(index + token.length);
    return /^(?:[^<>\n]*?numpy=\s*(?:array\()?)?[[\s]*b?['"]/.test(rest) ? 'strings' : 'numbers';
  }
  return undefined;
}

/** Throws if `text` describes a tensor and does not give its values. */
export function refuseWithoutValues(text: string): void {
  const [, what, hint] = WITHOUT_VALUES.find(([opening]) => opening.test(text)) ?? [];
  if (what) throw new TfwireError('input', `this is ${what}`, { hint });
}

/** Takes a text in whole lines, and keeps only those of a tensor that has not ended yet. */
export class PrintedFinder {
  private readonly opening: RegExp;
  private unfinished = '';
  private retryLength = 0;
  /** The number of the first line of `unfinished`. */
  private line = 1;

  constructor(
    opening: typeof WRAPPED | typeof BARE_LIST,
    private readonly search: PrintedSearch,
  ) {
    this.opening = new RegExp(opening, 'g');
  }

  get heldLength(): number {
    return this.unfinished.length;
  }

  *find(lines: string, isLast: boolean): Generator<PrintedTensor> {
    const { opening, search } = this;
    this.unfinished += lines;
    const text = this.unfinished;
    if (!isLast && text.length < this.retryLength) return;
    let done = text.length;
    opening.lastIndex = 0;
    for (let end = 0, match = opening.exec(text); match; match = opening.exec(text)) {
      const start = match.index;
      const labelStart = Math.max(end, start - MAX_LABEL_LENGTH);
      const name = nameAt(text, labelStart, start);
      if (!search.wants(name)) continue;
      const read = this.readAt(text, start, isLast);
      if (!read) {
        done = labelStart;
        break;
      }
      end = opening.lastIndex = read.end;
      yield { name, ...read };
    }
    for (let at = text.indexOf('\n'); at >= 0 && at < done; at = text.indexOf('\n', at + 1)) this.line++;
    this.unfinished = text.slice(done);
    this.retryLength = this.heldLength > EAGER_RETRY_LENGTH ? 2 * this.heldLength : 0;
  }

  /** Undefined if the tensor goes on in lines that have not come. */
  private readAt(
    text: string,
    start: number,
    isLast: boolean,
  ): (Omit<PrintedTensor, 'name'> & { end: number }) | undefined {
    if (text.startsWith(DEBUG_STRING_OPENING, start)) return readDebugString(text, start, this.search);
    const read = readEntryAt(text, start, { firstLine: this.line, isLast });
    if (!read) return undefined;
    const { written, end } = read;
    return { tensor: tensorFromText(written, this.search), isUntyped: isUntyped(written, this.search), end };
  }
}

function nameAt(text: string, labelStart: number, start: number): string {
  VARIABLE_NAME.lastIndex = start;
  const match = VARIABLE_NAME.exec(text) ?? LABEL.exec(text.slice(labelStart, start));
  return match?.slice(1).find(Boolean) ?? '';
}
