// Reads values as JSON, Python, numpy and TensorFlow print them.
import { TfwireError } from '../../../base/error.ts';
import { bytesFromBase64 } from '../json/read-json.ts';
import { Complex, NestedList } from './nested-list.ts';

export interface ListText {
  readonly list: NestedList;
  /** Whether any number has a point or an exponent, or is NaN or infinite. */
  readonly hasFloats: boolean;
  /** Whether the outermost wrapper is numpy's `array(...)`, which names no dtype when it is int64 or float64. */
  readonly isNumpy: boolean;
  /** What wrappers such as `array(..., dtype=int8)` say, each once. Undefined stands for one that names none. */
  readonly dtypes: readonly (string | undefined)[];
  readonly shape: string | undefined;
  /** Whether a single value may fill `shape`, as in `tf.constant`. A printed tensor shows every value. */
  readonly fills: boolean;
}

const REAL = String.raw`(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)`;
const END = String.raw`(?![\w.+-])`;
// numpy pads between the two parts of a complex number.
const NUMBER = new RegExp(`([-+]?${REAL})(?:(j)|[ ]*([-+]${REAL})j)?${END}`, 'iy');
const BRACKETED_COMPLEX = new RegExp(String.raw`\(([-+]?${REAL})()([-+]${REAL})j\)`, 'iy');
const TRUTH = new RegExp(String.raw`(?:np\.)?(true|false)_?${END}`, 'iy');
const BASE64 = /\{\s*"base64"\s*:\s*"([^"]*)"\s*\}/y;
const QUOTE = /(b?)(['"])/y;
const CALL = /(?:(?:np|numpy|jnp|tf)\.)?(array|Array|Tensor|constant|(?:float|u?int|complex)\d+)\(/y;
const TENSOR_REPR = /<tf\.(?:Tensor:|Variable '[^']*') shape=(\([^)]*\)),? dtype=(\w+),\s*numpy=/y;
const KEYWORD = /,\s*(dtype|shape)\s*=\s*(\([^)]*\)|\[[^\]]*\]|'[^']*'|"[^"]*"|[\w.]+)/y;
const ESCAPE =
  /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5}|0010[\da-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = {
  ...{ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '\\': '\\', '/': '/', "'": "'", '"': '"' },
};

const MAX_WRAPPERS = 300;

/** Several values with no brackets round them are a list, and several such lines are the rows of a matrix. */
export function readListText(text: string): ListText {
  return new ListReader(text).read();
}

/** Refuses what would shift the values of a row into other columns. `gaps` are those of the row so far. */
function checkGap(gap: string, gaps: ReadonlySet<string>): void {
  if (gap.indexOf('\t') !== gap.lastIndexOf('\t')) throw emptyCell();
  if (gaps.has(',') && (gap === ',' ? [...gaps] : [gap]).some((other) => !other.includes(','))) {
    throw new TfwireError('input', 'this row has both commas and spaces between its numbers', {
      hint: 'use one separator, a point for decimals, and nothing between thousands',
    });
  }
}

function emptyCell(): TfwireError {
  return new TfwireError('input', 'a cell of the table is empty', { hint: 'give it a value, such as 0 or nan' });
}

class ListReader {
  private readonly list = new NestedList(2);
  private said: { dtype?: string; shape?: string } = {};
  private hasFloats = false;
  private isNumpy = false;
  private fills = false;
  /** What the outermost wrappers say, one after another. */
  private readonly dtypes = new Set<string | undefined>();
  /** The tabs before the first row. */
  private indent: number | undefined;
  private at = 0;
  private wrappers = 0;

  constructor(private readonly text: string) {}

  read(): ListText {
    const { list } = this;
    try {
      list.open();
      for (this.skipSpace(); this.at < this.text.length; this.skipSeparator()) this.line();
      list.close();
    } catch (error) {
      throw error instanceof TfwireError ? error.at(this.place()) : error;
    }
    if (list.shape[0] === 0) throw new TfwireError('input', 'there are no values', { hint: 'an empty tensor is []' });
    // The lines and the entries of a line were read as two axes, of which one that has a single entry is not meant.
    const [lines, entries] = list.shape;
    list.shape.splice(0, 2, ...[lines!, entries!].filter((size) => size > 1));
    const isOneEntry = lines === 1 && entries === 1;
    const { hasFloats, isNumpy, fills, said } = this;
    return { list, hasFloats, isNumpy, fills, dtypes: [...this.dtypes], shape: isOneEntry ? said.shape : undefined };
  }

  private line(): void {
    const start = this.at;
    const gaps = new Set<string>();
    this.list.open();
    for (let isOver = false; !isOver; ) {
      this.entry();
      const end = this.at;
      this.skipSeparator();
      const gap = this.text.slice(end, this.at);
      isOver = this.at === this.text.length || /[\r\n]/.test(gap);
      if (isOver) this.at = end;
      else if (gaps.size < gaps.add(gap).size) checkGap(gap, gaps);
    }
    this.checkIndent(start);
    this.list.close();
  }

  /** In a table with tabs, a row that starts further in than another has an empty first cell. */
  private checkIndent(start: number): void {
    let tabs = 0;
    while (this.text[start - tabs - 1] === '\t') tabs++;
    this.indent ??= tabs;
    if (tabs !== this.indent) throw emptyCell();
  }

  private entry(): void {
    const first = this.text[this.at];
    const number = this.take(first === '(' ? BRACKETED_COMPLEX : NUMBER);
    if (number) this.number(number);
    else if (first === '[' || first === '(') this.bracketed(first === '[' ? ']' : ')');
    else if (!this.word() && !this.wrapped()) throw this.unexpected('a value');
  }

  private bracketed(closer: string): void {
    this.list.open();
    this.at++;
    for (this.skipSpace(); this.text[this.at] !== closer; this.skipSeparator()) {
      if (this.at === this.text.length) throw this.unexpected(`"${closer}"`);
      this.entry();
    }
    this.list.close();
    this.at++;
  }

  private number([, first, onlyImaginary, imaginary]: RegExpExecArray): void {
    if (onlyImaginary) this.list.add(new Complex(0, this.real(first!)));
    else if (imaginary) this.list.add(new Complex(this.real(first!), this.real(imaginary)));
    else if (/^[-+]?0\d+$/.test(first!)) {
      const hint = 'write numbers with no leading zero and no thousands separator';
      throw new TfwireError('input', `${first!.slice(0, 40)} starts with a zero`, { hint });
    } else {
      const value = this.real(first!);
      const isWhole = /^[-+]?\d+$/.test(first!);
      this.hasFloats ||= !isWhole;
      this.list.add(isWhole && !Number.isSafeInteger(value) ? BigInt(first!) : value);
    }
  }

  private real(text: string): number {
    const value = Number(text);
    if (Number.isFinite(value)) return value;
    if (/\d/.test(text)) throw new TfwireError('input', `${text.slice(0, 40)} is too large for any dtype`);
    return /nan/i.test(text) ? Number.NaN : text[0] === '-' ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  }

  private word(): boolean {
    const quote = this.take(QUOTE);
    const truth = quote ? null : this.take(TRUTH);
    const base64 = quote || truth ? null : this.take(BASE64);
    if (quote) this.list.add(this.string(quote[2]!, quote[1] === 'b'));
    else if (truth) this.list.add(truth[1]!.toLowerCase() === 'true');
    else if (base64) this.list.add(bytesFromBase64(base64[1]!));
    return Boolean(quote ?? truth ?? base64);
  }

  private string(quote: string, isBytes: boolean): string | Uint8Array {
    const { text, at: start } = this;
    let end = start;
    while (end < text.length && text[end] !== quote) end += text[end] === '\\' ? 2 : 1;
    if (end >= text.length) throw new TfwireError('input', `the string has no closing ${quote}`);
    const written = isBytes ? Buffer.from(text.slice(start, end)).toString('latin1') : text.slice(start, end);
    const value = written.replace(ESCAPE, (whole, byte?: string, unit?: string, point?: string, octal?: string) => {
      const hex = isBytes ? byte : (byte ?? unit ?? point);
      if (hex || octal) return String.fromCodePoint(hex ? Number.parseInt(hex, 16) : Number.parseInt(octal!, 8));
      if (whole[1]! in ESCAPED) return ESCAPED[whole[1]!]!;
      throw new TfwireError('input', `the string has an unknown escape, ${whole}`, { hint: 'a backslash is \\\\' });
    });
    this.at = end + 1;
    return isBytes ? Buffer.from(value, 'latin1') : value;
  }

  /** `array([1, 2], dtype=int8)`, `np.float32(1)`, `tf.Tensor([1 2], shape=(2,), dtype=int8)` or `<tf.Tensor: …>`. */
  private wrapped(): boolean {
    const repr = this.take(TENSOR_REPR);
    const call = repr ? null : this.take(CALL);
    if (!repr && !call) return false;
    if (++this.wrappers > MAX_WRAPPERS)
      throw new TfwireError('input', `calls are nested past the limit of ${MAX_WRAPPERS}`);
    if (this.wrappers === 1) this.said = {};
    this.skipSpace();
    this.entry();
    this.skipSpace();
    this.fills = call?.[1] === 'constant';
    // The outermost wrapper has the last word.
    this.isNumpy = /^(np\.|numpy\.)?array/.test(call?.[0] ?? '');
    if (repr) Object.assign(this.said, { shape: repr[1], dtype: repr[2] });
    else if (/\d/.test(call![1]!)) this.said.dtype = call![1]!;
    for (let keyword = this.take(KEYWORD); keyword; keyword = this.take(KEYWORD)) {
      this.said[keyword[1] as 'dtype' | 'shape'] = keyword[2]!.replace(/['"]/g, '');
    }
    const closer = repr ? '>' : ')';
    if (this.text[this.at] !== closer) throw this.unexpected(`"${closer}"`);
    this.at++;
    if (--this.wrappers === 0) this.dtypes.add(this.said.dtype);
    return true;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  private skipSpace(): void {
    while (this.at < this.text.length && this.text[this.at]!.trim() === '') this.at++;
  }

  private skipSeparator(): void {
    this.skipSpace();
    if (this.text[this.at] === ',') this.at++;
    this.skipSpace();
  }

  private unexpected(wanted: string): TfwireError {
    const found = /^(?:[^\s,[\]()]+|.)/su.exec(this.text.slice(this.at, this.at + 30))?.[0];
    if (found === undefined) return new TfwireError('input', `wanted ${wanted}, but the text ends`);
    const hint = found.startsWith('...')
      ? 'numpy left values out here; save the array with np.save instead'
      : 'write values as in [[1, 2], [3, 4]], with strings in quotes';
    return new TfwireError('input', `wanted ${wanted}, but found "${found}"`, { hint });
  }

  private place(): string {
    const before = this.text.slice(0, this.at);
    let line = 1;
    for (let at = before.indexOf('\n'); at >= 0; at = before.indexOf('\n', at + 1)) line++;
    return `line ${line}, column ${this.at - before.lastIndexOf('\n')}`;
  }
}
