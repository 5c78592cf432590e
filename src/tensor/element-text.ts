import { TfwireError } from '../common/error.ts';
import { NO_COLOR, type Paint } from '../common/palette.ts';
import { formatBytes } from '../common/text.ts';
import { numpyDType } from './dtype.ts';
import { elementReader } from './elements.ts';
import { floatFormatter } from './float-column.ts';
import type { FormatOptions } from './format-options.ts';
import { bytesAt, type Tensor } from './tensor.ts';

/** Four characters a byte must stay within the longest string JavaScript has. */
const MAX_PRINTED_STRING_BYTES = 100 * 2 ** 20;

/** How the elements of one tensor are written. */
export interface ElementText {
  /** The element at a row-major index, padded to the width of its column. */
  readonly text: (index: number) => string;
  /** Colours that text. */
  readonly paint: Paint;
}

/** Visits the row-major index of every element that is shown. */
export type ShownIndices = (visit: (index: number) => void) => void;

export function elementText(tensor: Tensor, shown: ShownIndices, options: FormatOptions): ElementText {
  const { palette = NO_COLOR, precision = 8, formatMessage } = options;
  const { kind, message } = tensor.dtype;
  if (message && formatMessage) {
    const text = (index: number) => messageBlock(message, formatMessage(message, bytesAt(tensor, index)));
    return { text, paint: NO_COLOR.string };
  }
  if (tensor.ends) return { text: (index) => pythonBytes(bytesAt(tensor, index)), paint: palette.string };

  const read = elementReader(tensor);
  if (kind === 'bool') {
    const truth = tensor.shape.length === 0 ? 'True' : ' True';
    const paint: Paint = (text) => (text === truth ? text : palette.faint(text));
    return { text: (index) => (read(index) ? truth : 'False'), paint };
  }
  const paint: Paint = (text) =>
    text.includes('n') ? palette.bad(text) : /[1-9]/.test(text) ? text : palette.faint(text);
  if (kind === 'int' || kind === 'uint') {
    let width = 0;
    shown((index) => {
      width = Math.max(width, String(read(index)).length);
    });
    return { text: (index) => String(read(index)).padStart(width), paint };
  }

  const part = (lane: number) => {
    const format = floatFormatter({
      dtype: numpyDType(tensor.dtype),
      precision,
      plus: lane === 0 ? '' : '+',
      forEach: (visit) => shown((index) => visit(read(index, lane) as number)),
    });
    return (index: number) => format(read(index, lane) as number);
  };
  const real = part(0);
  if (kind === 'float') return { text: real, paint };
  const imaginary = part(1);
  return { text: (index) => real(index) + imaginary(index).replace(/ *$/, 'j$&'), paint };
}

function messageBlock(typeName: string, fields: string): string {
  const name = typeName.slice(typeName.lastIndexOf('.') + 1);
  return fields.trim() === '' ? `${name} {}` : `${name} {\n  ${fields.trimEnd().replaceAll('\n', '\n  ')}\n}`;
}

const SHORT_ESCAPES: Readonly<Record<number, string>> = { 9: 't', 10: 'n', 13: 'r', 92: '\\' };

/** Python's `repr` of bytes, which is all printable ASCII. */
export function pythonBytes(bytes: Uint8Array): string {
  if (bytes.length > MAX_PRINTED_STRING_BYTES) {
    const sizes = `${formatBytes(bytes.length)} is past the limit of ${formatBytes(MAX_PRINTED_STRING_BYTES)}`;
    throw new TfwireError('input', `a string of ${sizes} for printing`, { hint: 'use --format json or raw' });
  }
  const quote = bytes.includes(0x27) && !bytes.includes(0x22) ? '"' : "'";
  const quoteByte = quote.charCodeAt(0);
  const text = Buffer.allocUnsafe(4 * bytes.length);
  let length = 0;
  for (const byte of bytes) {
    if (byte >= 0x20 && byte < 0x7f && byte !== 0x5c && byte !== quoteByte) text[length++] = byte;
    else {
      const escaped = byte === quoteByte ? quote : (SHORT_ESCAPES[byte] ?? `x${byte.toString(16).padStart(2, '0')}`);
      text[length++] = 0x5c;
      for (let at = 0; at < escaped.length; at++) text[length++] = escaped.charCodeAt(at);
    }
  }
  return `b${quote}${text.toString('latin1', 0, length)}${quote}`;
}
