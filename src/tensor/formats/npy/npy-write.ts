import { TfwireError } from '../../../base/error.ts';
import { type DType, numpyDType } from '../../core/dtype.ts';
import { elementsOf } from '../../core/elements.ts';
import { formatShape, formatSpec } from '../../core/spec.ts';
import {
  bytesAt,
  checkExpandable,
  contentOf,
  elementCount,
  storedCount,
  type Tensor,
  unravel,
} from '../../core/tensor.ts';

export const NPY_MAGIC = '\x93NUMPY';

const HEADER_ALIGNMENT = 64;
const NUMPY_MAX_RANK = 64;

/** numpy's code for a numeric dtype that it has, without the byte order: `f4`. */
export function npyCode({ kind, byteSize }: DType): string {
  return `${kind[0]}${byteSize}`;
}

/** The pieces of a .npy file, in order. A dtype that numpy lacks is widened to one that holds the same values. */
export function encodeNpy(tensor: Tensor): Uint8Array[] {
  const { dtype, shape } = tensor;
  const refuse = (reason: string) =>
    new TfwireError('input', `${formatSpec(tensor)} cannot be written as .npy: ${reason}`, {
      hint: 'use --format json',
    });
  if (dtype.message) throw refuse('its elements are messages');
  if (shape.length > NUMPY_MAX_RANK) throw refuse(`numpy allows at most ${NUMPY_MAX_RANK} dimensions`);
  const { descr, data } = tensor.ends ? paddedStrings(tensor, refuse) : numbers(tensor);
  // numpy checks the size that an empty array would have without its empty axes.
  if (elementCount(shape.filter(Boolean)) * Number(descr.slice(2)) >= 2 ** 63)
    throw refuse('numpy has no shape so large');

  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const lead = `${NPY_MAGIC}\x01\x00..`;
  const length = Math.ceil((lead.length + fields.length + 1) / HEADER_ALIGNMENT) * HEADER_ALIGNMENT;
  const header = Buffer.from(`${(lead + fields).padEnd(length - 1)}\n`, 'latin1');
  header.writeUInt16LE(length - lead.length, lead.length - 2);
  return [header, data];
}

function numbers(tensor: Tensor): { descr: string; data: Uint8Array } {
  const widened = numpyDType(tensor.dtype);
  const descr = (widened.byteSize === 1 ? '|' : '<') + npyCode(widened);
  if (widened === tensor.dtype) return { descr, data: contentOf(tensor) };
  checkExpandable(tensor, elementCount(tensor.shape) * widened.byteSize);
  const { buffer, byteOffset, byteLength } = elementsOf(tensor);
  return { descr, data: new Uint8Array(buffer, byteOffset, byteLength) };
}

/** numpy's fixed-width bytes, the one form of string that it loads without running a pickle. */
function paddedStrings(tensor: Tensor, refuse: (reason: string) => TfwireError): { descr: string; data: Uint8Array } {
  const stored = storedCount(tensor);
  let width = 1;
  for (let index = 0; index < stored; index++) {
    const bytes = bytesAt(tensor, index);
    if (bytes.at(-1) === 0) {
      throw refuse(
        `the string at ${formatShape(unravel(index, tensor.shape))} ends in a NUL byte, which numpy would drop`,
      );
    }
    width = Math.max(width, bytes.length);
  }
  const length = elementCount(tensor.shape) * width;
  checkExpandable(tensor, length);
  const data = Buffer.alloc(length);
  for (let index = 0; index < stored; index++) data.set(bytesAt(tensor, index), index * width);
  if (stored * width < length) data.fill(data.subarray((stored - 1) * width, stored * width), stored * width);
  return { descr: `|S${width}`, data };
}
