import { isUtf8 } from 'node:buffer';
import { type CsvCell, numberCell } from '../../base/csv.ts';
import { spell } from '../../base/out.ts';
import { elementReader } from '../core/elements.ts';
import { isNegative } from '../core/float-text.ts';
import { pythonBytes } from '../core/python-bytes.ts';
import { bytesAt, type Tensor } from '../core/tensor.ts';
import { writeExact } from '../display/figures.ts';

/** Gives the CSV cell of the element at a row-major index. A number has the fewest digits that read back exactly. */
export function cellReader(tensor: Tensor): (index: number) => CsvCell {
  const { dtype } = tensor;
  if (tensor.ends) {
    return (index) => {
      const bytes = bytesAt(tensor, index);
      return dtype.kind === 'string' && isUtf8(bytes) ? Buffer.from(bytes).toString() : pythonBytes(bytes);
    };
  }
  const read = elementReader(tensor);
  if (dtype.kind === 'bool') return (index) => (read(index) ? 'true' : 'false');
  const exact = (value: number | bigint) => spell((out) => writeExact(out, dtype, value));
  if (dtype.kind !== 'complex') return (index) => numberCell(exact(read(index)));
  return (index) => {
    const imaginary = read(index, 1) as number;
    return numberCell(`${exact(read(index))}${isNegative(imaginary) ? '' : '+'}${exact(imaginary)}j`);
  };
}
