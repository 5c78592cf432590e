import type { Sink } from '../../../base/bytes.ts';
import { type CsvCell, formatCsv } from '../../../base/csv.ts';
import { TfwireError } from '../../../base/error.ts';
import type { FoundTensor } from '../../../input/tensors.ts';
import { formatShape, formatSpec } from '../../../tensor/core/spec.ts';
import { byteLengthOf, checkExpandable, elementCount, unravel } from '../../../tensor/core/tensor.ts';
import { cellReader } from '../../../tensor/formats/csv.ts';
import type { TensorWriter } from './formats.ts';

const CELLS_AT_A_TIME = 16_384;

/**
 * One table for all the tensors. Where they may differ in name, and so in shape, a row is one element with its name and
 * index. Otherwise a row runs along the last axis.
 */
export class CsvWriter implements TensorWriter {
  private heading: string | undefined;
  private rows: CsvCell[][] = [];

  constructor(
    private readonly sink: Sink,
    private readonly hasOneName: boolean,
  ) {}

  write(found: FoundTensor): void {
    const { name, tensor, step, record, run, item } = found;
    const { shape } = tensor;
    checkExpandable(tensor, byteLengthOf(tensor));
    const context = Object.entries({ run, step, record, worker: item?.worker, device: item?.device, seq: item?.seq });
    const given = context.filter(([, value]) => value !== undefined);
    const isByElement = name !== '' && !this.hasOneName;
    const isColumn = isByElement || shape.length === 0 || (shape.length === 1 && given.length === 0);
    const width = isColumn ? 1 : shape.at(-1)!;
    const title = isByElement || name === '' ? 'value' : name;
    const titles = isColumn ? [title] : Array.from({ length: width }, (_, column) => `${title}[${column}]`);
    this.head([...given.map(([key]) => key), ...(isByElement ? ['name', 'index'] : []), ...titles], found);

    const cellAt = cellReader(tensor);
    for (let index = 0, count = elementCount(shape); index < count; index += width) {
      const row: CsvCell[] = given.map(([, value]) => value);
      if (isByElement) row.push(name, shape.length === 0 ? undefined : formatShape(unravel(index, shape)));
      for (let column = 0; column < width; column++) row.push(cellAt(index + column));
      if (this.rows.push(row) * row.length >= CELLS_AT_A_TIME) this.flush();
    }
  }

  flush(): void {
    if (this.rows.length > 0) this.sink.write(formatCsv(this.rows));
    this.rows = [];
  }

  private head(titles: string[], { spec }: FoundTensor): void {
    if (this.heading === undefined) this.rows.push(titles);
    this.heading ??= titles.join();
    if (this.heading === titles.join()) return;
    throw new TfwireError('usage', `${formatSpec(spec)} does not fit the columns of the tensors before it`, {
      hint: 'choose tensors of one kind with --name or --slice, or use --format json',
    });
  }
}
