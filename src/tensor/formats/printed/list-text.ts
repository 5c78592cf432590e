// Reads values as JSON, Python, numpy and TensorFlow print them.
import { TfwireError } from '../../../base/error.ts';
import { formatCount, plural } from '../../../base/text.ts';
import { describeCharacter } from '../../../base/unicode.ts';
import { WrittenComplex, type WrittenValue } from '../../core/fit.ts';
import { formatShape, sameShape } from '../../core/spec.ts';
import { elementCount } from '../../core/tensor.ts';
import { bytesFromBase64, shapeInData } from '../json/read-json.ts';
import { NestedList } from './nested-list.ts';

export interface ListText {
  readonly list: NestedList;
  /** Whether any number has a point or an exponent, or is NaN or infinite. */
  readonly hasFloats: boolean;
  /** Whether the outermost wrapper is numpy's `array(...)`, which names no dtype when it is int64 or float64. */
  readonly isNumpy: boolean;
  /** What wrappers such as `array(..., dtype=int8)` say, each once. Undefined stands for one that names none. */
  readonly dtypes: readonly (string | undefined)[];
  readonly shape: string | undefined;
  /** The heading of the columns that were picked from a table. */
  readonly name?: string | undefined;
}

const REAL = String.raw`(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)`;
const END = String.raw`(?![\w.+-])`;
// numpy pads between the two parts of a complex number.
const NUMBER = new RegExp(`([-+]?${REAL})(?:(j)|[ ]*([-+]${REAL})j)?${END}`, 'iy');
const BRACKETED_COMPLEX = new RegExp(String.raw`\(([-+]?${REAL})()([-+]${REAL})j\)`, 'iy');
const WHOLE_NUMBER = /^[-+]?\d+$/;
const TRUTH = new RegExp(String.raw`(?:np\.)?(true|false)_?${END}`, 'iy');
const BASE64 = /\{\s*"base64"\s*:\s*"([^"]*)"\s*\}/y;
const QUOTE = /(b?)(['"])/y;
const CALL =
  /(?:(?:np|numpy|jnp|tf)\.)?(array|(?:Device)?Array|Tensor|constant|bytes_|str_|(?:b?float|u?int|complex)\d+)\(/y;
const TENSOR_REPR =
  /<(?:tf\.Tensor:(?: id=\d+,)?|tf\.Variable '[^']*'|Variable path=[^,]*,) shape=(\([^)]*\)),? dtype=(\w+),\s*(?:numpy|value)=/y;
/** A dtype needs no keyword, as in `tf.constant(1, tf.int8)`. */
const ARGUMENT =
  /,\s*(?:(dtype|shape|name|device|weak_type)\s*=\s*|(?=(?:tf|np|numpy|jnp)\.))(\([^)]*\)|\[[^\]]*\]|'[^']*'|"[^"]*"|[\w.]+)/y;
/** In numpy, Python's own types mean these, where in TensorFlow `float` is float32. */
const PYTHON_TYPES = new Map(Object.entries({ float: 'float64', int: 'int64', complex: 'complex128' }));
const REST_IS_BLANK = /[\s,]*$/y;
const ESCAPE =
  /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5}|0010[\da-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = {
  ...{ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '\\': '\\', '/': '/', "'": "'", '"': '"' },
};

const MAX_WRAPPERS = 300;

/** Several values with no brackets round them are a list, and several such lines are the rows of a matrix. */
export function readListText(text: string): ListText {
  return new ListReader(text, 0).read();
}

/**
 * Reads the one list or wrapper, such as `tf.Tensor(...)`, that starts at `start`, and says where it ends.
 * Undefined if the text ends first, unless no more of it will come.
 */
export function readEntryAt(
  text: string,
  start: number,
  { firstLine, isLast }: { firstLine: number; isLast: boolean },
): { written: ListText; end: number } | undefined {
  const reader = new ListReader(text, start, firstLine);
  try {
    return { written: reader.readOne(), end: reader.at };
  } catch (error) {
    REST_IS_BLANK.lastIndex = reader.at;
    if (!isLast && REST_IS_BLANK.test(text)) return undefined;
    throw error;
  }
}

/** The number or truth value that is all of `cell`, and whether it is written as a float. */
export function readCell(cell: string): { value: WrittenValue; isFloat: boolean } | undefined {
  const whole = (pattern: RegExp) => {
    pattern.lastIndex = 0;
    const match = pattern.exec(cell);
    return match?.[0].length === cell.length ? match : undefined;
  };
  const number = whole(NUMBER) ?? whole(BRACKETED_COMPLEX);
  if (number) return { value: numberOf(number), isFloat: !WHOLE_NUMBER.test(cell) };
  const truth = whole(TRUTH);
  return truth && { value: truth[1]!.toLowerCase() === 'true', isFloat: false };
}

function numberOf([, first, onlyImaginary, imaginary]: RegExpExecArray): WrittenValue {
  if (onlyImaginary) return new WrittenComplex(0, realOf(first!));
  if (imaginary) return new WrittenComplex(realOf(first!), realOf(imaginary));
  if (/^[-+]?0\d+$/.test(first!)) {
    const hint = 'write numbers with no leading zero and no thousands separator';
    throw new TfwireError('input', `${first!.slice(0, 40)} starts with a zero`, { hint });
  }
  const value = realOf(first!);
  return !Number.isSafeInteger(value) && WHOLE_NUMBER.test(first!) ? BigInt(first!) : value;
}

function realOf(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value)) return value;
  if (/\d/.test(text)) throw new TfwireError('input', `${text.slice(0, 40)} is too large for any dtype`);
  return /nan/i.test(text) ? Number.NaN : text[0] === '-' ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
}

/** Lines, and the entries of a line, are read as two outer axes. A single line, or a single entry a line, is no axis. */
export function dropUnmeantAxes({ shape }: NestedList): void {
  if (shape[0] === 0) throw new TfwireError('input', 'there are no values', { hint: 'an empty tensor is []' });
  shape.splice(0, 2, ...shape.slice(0, 2).filter((size) => size > 1));
}

export function wrongCount(takes: number, has: number): TfwireError {
  return new TfwireError('input', `the printed shape takes ${plural(takes, 'value')}, but ${formatCount(has)} came`, {
    hint: 'copy all of the tensor',
  });
}

class ListReader {
  private readonly list = new NestedList(2);
  /** What the wrapper being read states. */
  private stated: { dtype?: string; shape?: string } = {};
  private hasFloats = false;
  private isNumpy = false;
  /** What the outermost wrappers state, one after another. */
  private readonly dtypes = new Set<string | undefined>();
  private wrappers = 0;

  constructor(
    private readonly text: string,
    public at: number,
    private readonly firstLine = 1,
  ) {}

  read(): ListText {
    return this.lines(() => {
      for (this.skipSpace(); this.at < this.text.length; this.skipSeparator()) this.line();
    });
  }

  readOne(): ListText {
    return this.lines(() => {
      this.list.open();
      this.entry();
      this.list.close();
    });
  }

  private lines(read: () => void): ListText {
    const { list } = this;
    try {
      list.open();
      read();
      list.close();
    } catch (error) {
      throw error instanceof TfwireError ? error.at(this.place()) : error;
    }
    const isOneEntry = list.shape[0] === 1 && list.shape[1] === 1;
    dropUnmeantAxes(list);
    const { hasFloats, isNumpy, stated } = this;
    return { list, hasFloats, isNumpy, dtypes: [...this.dtypes], shape: isOneEntry ? stated.shape : undefined };
  }

  private line(): void {
    this.list.open();
    for (let isOver = false; !isOver; ) {
      this.entry();
      const end = this.at;
      this.skipSeparator();
      isOver = this.at === this.text.length || /[\r\n]/.test(this.text.slice(end, this.at));
      if (isOver) this.at = end;
    }
    this.list.close();
  }

  private entry(): void {
    const first = this.text[this.at];
    const number = this.take(first === '(' ? BRACKETED_COMPLEX : NUMBER);
    if (number) {
      this.hasFloats ||= !WHOLE_NUMBER.test(number[0]);
      this.list.add(numberOf(number));
    } else if (first === '[' || first === '(') this.bracketed(first === '[' ? ']' : ')');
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
    if (this.wrappers === 1) this.stated = {};
    this.skipSpace();
    this.entry();
    this.skipSpace();
    // The outermost wrapper has the last word.
    this.isNumpy = /^(np\.|numpy\.)?array/.test(call?.[0] ?? '');
    const stated: typeof this.stated = repr ? { shape: repr[1]!, dtype: repr[2]! } : {};
    if (/\d/.test(call?.[1] ?? '')) stated.dtype = call![1]!;
    for (let argument = this.take(ARGUMENT); argument; argument = this.take(ARGUMENT)) {
      const [keyword, value] = [argument[1] ?? 'dtype', argument[2]!.replace(/['"]/g, '')];
      if (keyword === 'shape') stated.shape = value;
      if (keyword === 'dtype') stated.dtype = (this.isNumpy && PYTHON_TYPES.get(value)) || value;
    }
    Object.assign(this.stated, stated);
    // tf.constant rearranges or repeats its values. A printed tensor shows them as they are.
    if (stated.shape !== undefined && call?.[1] !== 'constant') this.checkShape(stated.shape);
    const closer = repr ? '>' : ')';
    if (this.text[this.at] !== closer) throw this.unexpected(`"${closer}"`);
    this.at++;
    if (--this.wrappers === 0) this.dtypes.add(this.stated.dtype);
    return true;
  }

  /** Checks the entry that has just been read. */
  private checkShape(statedShape: string): void {
    const [stated, found] = [shapeInData(statedShape), this.list.shape.slice(this.list.depth)];
    const [takes, has] = [elementCount(stated), elementCount(found)];
    if (takes !== has) throw wrongCount(takes, has);
    if (takes > 0 && !sameShape(stated, found)) {
      const shapes = `${formatShape(stated)}, but the values are nested as ${formatShape(found)}`;
      throw new TfwireError('input', `the printed shape is ${shapes}`);
    }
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
    const odd = /[^ -~]/u.exec(found);
    const what = odd?.index === 0 || (odd && /^[-+\d]/.test(found)) ? describeCharacter(odd[0]) : `"${found}"`;
    return new TfwireError('input', `wanted ${wanted}, but found ${what}`, { hint });
  }

  private place(): string {
    const before = this.text.slice(0, this.at);
    let line = this.firstLine;
    for (let at = before.indexOf('\n'); at >= 0; at = before.indexOf('\n', at + 1)) line++;
    return `line ${line}, column ${this.at - before.lastIndexOf('\n')}`;
  }
}
