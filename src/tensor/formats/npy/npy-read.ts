// The format is described at https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html

import { bufferView } from '../../../base/bytes.ts';
import { TfwireError } from '../../../base/error.ts';
import { formatCount, plural } from '../../../base/text.ts';
import { DTYPES, type DType, dtypeByName } from '../../core/dtype.ts';
import { gather } from '../../core/gather.ts';
import { formatSpec, shapeProblem } from '../../core/spec.ts';
import { elementCount, fromContent, fromStrings, stridesOf, type Tensor, type TensorSpec } from '../../core/tensor.ts';
import { NPY_MAGIC, npyCode } from './npy-write.ts';

/** numpy's own default ceiling. */
const MAX_HEADER_BYTES = 10_000;

/** The second is that of an archive with nothing in it. */
const ZIP_MAGICS = ['PK\x03\x04', 'PK\x05\x06'];

export function isNpy(bytes: Uint8Array): boolean {
  return opensWith(bytes, NPY_MAGIC);
}

/** As an .npz file does. */
export function isZip(bytes: Uint8Array): boolean {
  return ZIP_MAGICS.some((magic) => opensWith(bytes, magic));
}

/**
 * Reads each array in a file that `np.save` wrote to once or several times. The tensors may be views of `bytes`.
 * numpy saves bfloat16 and the like without their type, so such an array is read as `untyped`, if that has its width.
 */
export function* decodeNpyArrays(bytes: Uint8Array, untyped?: DType): Generator<Tensor> {
  if (!opensWith(bytes, NPY_MAGIC)) throw new TfwireError('input', 'not a .npy file: it does not open with \\x93NUMPY');
  for (let rest = bufferView(bytes); rest.length > 0; ) {
    const header = readHeader(rest, untyped);
    const length = elementCount(header.shape) * header.itemSize;
    const body = rest.subarray(header.dataOffset);
    rest = body.subarray(length);
    if (body.length < length || (rest.length > 0 && !opensWith(rest, NPY_MAGIC))) {
      const wanted = `${formatSpec(header)} takes ${plural(length, 'byte')}`;
      throw new TfwireError('input', `${wanted}, but ${formatCount(body.length)} follow the .npy header`, {
        hint:
          body.length < length ? 'the file was cut short' : 'something was added to the file, or it was copied as text',
      });
    }
    yield readArray(header, body.subarray(0, length));
  }
}

/** Where the elements lie, if a file of `size` bytes that opens with `head` is one array whose bytes need no change. */
export function plainNpyArray(head: Buffer, size: number): (TensorSpec & { dataOffset: number }) | undefined {
  const { dtype, shape, isBigEndian, dataOffset } = readHeader(head, undefined);
  const isPlain = dtype.byteSize > 0 && !isBigEndian && dataOffset + elementCount(shape) * dtype.byteSize === size;
  return isPlain ? { dtype, shape, dataOffset } : undefined;
}

interface Header {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** numpy's letter for the kind of element. */
  readonly letter: string;
  readonly itemSize: number;
  readonly isBigEndian: boolean;
  readonly isFortran: boolean;
  readonly dataOffset: number;
}

function readHeader(file: Buffer, untyped: DType | undefined): Header {
  const cut = () =>
    new TfwireError('input', 'the .npy file ends inside its header', { hint: 'the file was cut short' });
  if (file.length < 12) throw cut();
  const [major, minor] = [file[6]!, file[7]!];
  if (major < 1 || major > 3 || minor !== 0) {
    throw new TfwireError('input', `.npy version ${major}.${minor} is not one of 1.0, 2.0 and 3.0`);
  }
  const [start, length] = major === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  if (length > MAX_HEADER_BYTES) {
    const limit = formatCount(MAX_HEADER_BYTES);
    throw new TfwireError('input', `the .npy header claims ${plural(length, 'byte')}, past the limit of ${limit}`);
  }
  if (start + length > file.length) throw cut();
  const text = file.toString('latin1', start, start + length);
  const field = (name: string, value: string): string => {
    const found = new RegExp(`['"]${name}['"]\\s*:\\s*(${value})`).exec(text)?.[1];
    if (found === undefined) throw new TfwireError('input', `the .npy header has no usable '${name}'`);
    return found;
  };

  const descr = field('descr', `\\[|'[^']*'|"[^"]*"`);
  if (descr === '[') {
    throw new TfwireError('input', 'the .npy file holds a structured array, which is not a tensor', {
      hint: "save one field of it: np.save(path, array['name'])",
    });
  }
  // Python 2 wrote an L after each size.
  const sizes = field('shape', '\\(\\s*(?:\\d+L?\\s*(?:,\\s*|(?=\\))))*\\)');
  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  const problem = shapeProblem(shape);
  if (problem) throw new TfwireError('input', problem);
  const isFortran = field('fortran_order', 'True|False') === 'True';
  return { ...readDescr(descr.slice(1, -1), untyped), shape, isFortran, dataOffset: start + length };
}

/** The dtype that numpy calls `f4`, `i8` and so on. */
export function dtypeOfNpyCode(code: string): DType | undefined {
  return DTYPES.find((each) => each.byteSize > 0 && each.numpy === each.name && npyCode(each) === code);
}

function readDescr(
  descr: string,
  untyped: DType | undefined,
): Pick<Header, 'dtype' | 'letter' | 'itemSize' | 'isBigEndian'> {
  const [, order, letter = '', size = ''] = /^([<>|=]?)([A-Za-z])(\d{0,10})$/.exec(descr) ?? [];
  const isString = (letter === 'S' || letter === 'U') && size !== '';
  // ml_dtypes gives float8_e5m2 the letter of a float, and its other types that of plain bytes.
  const lacksType = letter === 'V' || letter + size === 'f1';
  const dtype = isString
    ? dtypeByName('string')
    : lacksType
      ? [untyped].find((each) => each?.byteSize === Number(size))
      : dtypeOfNpyCode(letter + size);
  if (dtype) return { dtype, letter, itemSize: Number(size) * (letter === 'U' ? 4 : 1), isBigEndian: order === '>' };
  if (letter === 'O') {
    throw new TfwireError('input', 'the .npy file holds an object array, which is a Python pickle and is not read', {
      hint: "convert it before saving: array.astype('S') for strings, or array.astype('float32')",
    });
  }
  throw new TfwireError('input', `numpy's dtype '${descr}' has no TensorFlow counterpart`, {
    hint: lacksType
      ? `numpy saves bfloat16 and float8 without their type; say which, as with --dtype ${size === '2' ? 'bfloat16' : 'float8_e4m3fn'}`
      : "convert it before saving, as with array.astype('float64')",
  });
}

function readArray(header: Header, body: Buffer): Tensor {
  const { dtype, shape, isBigEndian, isFortran } = header;
  const tensor =
    dtype.kind === 'string'
      ? readStrings(header, body)
      : fromContent(dtype, shape, isBigEndian ? swapped(body, dtype.storage.BYTES_PER_ELEMENT) : body);
  if (!isFortran || body.length === 0) return tensor;
  const strides = stridesOf(shape.toReversed()).reverse();
  const axes = shape.map((count, axis) => ({ start: 0, step: 1, count, stride: strides[axis]! }));
  return gather(tensor, axes, shape);
}

function swapped(bytes: Buffer, width: number): Buffer {
  if (width === 1) return bytes;
  const copy = Buffer.from(bytes);
  return width === 2 ? copy.swap16() : width === 4 ? copy.swap32() : copy.swap64();
}

/** Each string is padded with NULs to one width. `S` holds bytes, and `U` code points, which become UTF-8. */
function readStrings({ dtype, shape, letter, itemSize, isBigEndian }: Header, body: Buffer): Tensor {
  if (body.length === 0) return fromStrings(shape, []);
  const unit = letter === 'U' ? 4 : 1;
  const ends = new Uint32Array(elementCount(shape));
  const data = Buffer.allocUnsafe(body.length);
  let length = 0;
  for (let index = 0; index < ends.length; index++) {
    const start = index * itemSize;
    let end = start + itemSize;
    while (end > start && body[end - 1] === 0) end--;
    for (let at = start; at < end; at += unit) {
      const code = isBigEndian ? body.readUIntBE(at, unit) : body.readUIntLE(at, unit);
      if (unit === 1 || code < 0x80) data[length++] = code;
      else if (code <= 0x10ffff && code >> 11 !== 0x1b) length += data.write(String.fromCodePoint(code), length);
      else
        throw new TfwireError(
          'input',
          `string ${index} holds U+${code.toString(16).toUpperCase()}, which UTF-8 cannot`,
        );
    }
    ends[index] = length;
  }
  return { dtype, shape, data: data.subarray(0, length), ends };
}

function opensWith(bytes: Uint8Array, magic: string): boolean {
  return [...magic].every((character, at) => bytes[at] === character.charCodeAt(0));
}
