import { formatCsv, numberCell } from '../../../base/csv.ts';
import { TfwireError } from '../../../base/error.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { statisticsOf } from '../../../tensor/core/statistics.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { roundedText } from '../../../tensor/display/figures.ts';
import { loneValueText, namesOf, notFiniteCounts, numberText, SCALAR_DIGITS } from './cells.ts';
import type { ItemEncoder } from './stream-writer.ts';

const SOURCE_COLUMNS = ['worker', 'device', 'seq'];

/** A row an item, under a header that the first item decides. A later item leaves empty the cells that it lacks. */
export function csvEncoder(): ItemEncoder {
  let places: Map<string, number> | undefined;
  return (item, out) => {
    const { worker, device, seq, tensors, missing = [] } = item;
    const names = namesOf(item);
    if (!places) {
      const all = [...missing, ...names];
      places = new Map(all.map((name, index) => [name, index]));
      out.write(
        formatCsv([[...SOURCE_COLUMNS, ...all.map((name) => (SOURCE_COLUMNS.includes(name) ? `${name}.1` : name))]]),
      );
    }
    const cells = new Array<string>(places.size).fill('');
    for (const [index, tensor] of tensors.entries()) {
      const place = places.get(names[index]!);
      if (place === undefined) {
        const source = `seq ${seq} of worker ${worker}, device ${device}`;
        throw new TfwireError('input', `${source} has the tensor "${names[index]}", for which the CSV has no column`, {
          hint: 'the item is still in the outfeed, and another drain begins with it; use json, or {device} in -o if the cores differ',
        });
      }
      cells[place] = elementCount(tensor.shape) === 1 ? loneValueText(tensor) : summaryText(tensor);
    }
    // Numbers need no quoting, and the library costs more for a row than the rest of the drain does.
    if (tensors.every(({ shape }) => elementCount(shape) === 1)) out.text(`${worker},${device},${seq},${cells}\r\n`);
    else out.write(formatCsv([[worker, device, seq, ...cells.map(numberCell)]]));
  };
}

/** `float32[3,4] min -1.5 max 2 mean 0.25 std 1.1`. */
function summaryText(tensor: Tensor): string {
  const statistics = statisticsOf(tensor);
  const parts = [formatSpec(tensor)];
  if (statistics.spread) {
    const { min, max, mean, deviation } = statistics.spread;
    const end = (value: number | bigint) => numberText(tensor.dtype, value);
    const rounded = (value: number | bigint) => roundedText(Number(value), SCALAR_DIGITS);
    if (tensor.dtype.kind === 'complex') parts.push('abs');
    parts.push(`min ${end(min)} max ${end(max)} mean ${rounded(mean)} std ${rounded(deviation)}`);
  }
  return [...parts, ...notFiniteCounts(statistics)].join(' ');
}
