// Reads what `outfeed drain --format csv` wrote as items. As one table of numbers, its rows would have to be in order.
import { TfwireError, within } from '../../base/error.ts';
import { fromStrings } from '../../tensor/core/tensor.ts';
import { readCell, readListText } from '../../tensor/formats/printed/list-text.ts';
import { tensorFromText } from '../../tensor/formats/printed/parse-values.ts';
import { contentsOf } from '../paths.ts';
import { asUtf8 } from '../plain.ts';
import { fileInput, type Input } from '../source.ts';
import type { TensorSource } from '../tensors.ts';
import { type FoundTensor, found } from './found.ts';

/** A spreadsheet may save the file again with quotes, or with another separator, which this captures. */
const HEADER = /^\ufeff?"?worker"?([,;\t]) *"?device"?\1 *"?seq"?\1/i;
const HEADER_BYTES = 40;

const separatorOf = (input: Input) => HEADER.exec(input.peek(HEADER_BYTES).toString('utf8', 0, HEADER_BYTES))?.[1];

/** The input, if `source` is such a file. */
export function asCsvDrain(source: TensorSource): Input | undefined {
  if (typeof source === 'string' && contentsOf(source).kind !== 'file') return undefined;
  const input = typeof source === 'string' ? fileInput(source) : source;
  // Peeking at a named pipe would take bytes that a later reader needs.
  if (input !== source && input.size === undefined) return undefined;
  if (separatorOf(input)) return input;
  if (input !== source) input.close?.();
  return undefined;
}

/** A cell that is no number, such as the summary of a larger tensor, is a string. */
export async function* tensorsInCsvDrain(
  input: Input,
  notify: (message: string) => void,
): AsyncGenerator<Iterable<FoundTensor>> {
  const delimiter = separatorOf(input)!;
  const [header, ...rows] = parseRows(input, delimiter);
  let hasText = false;
  for (const [row, [worker, device, seq, ...cells]] of rows.entries()) {
    const place = `${input.name}: row ${row + 2}`;
    const core = { worker: Number(worker), device: Number(device), seq: Number(seq) };
    if (![worker, device, seq].every((cell) => /^\d+$/.test(cell!))) {
      throw new TfwireError('input', `${place}: wanted the numbers of a worker, a device and a seq`);
    }
    const columns = cells
      .map((cell) => (delimiter !== ',' && /^-?\d+,\d+(e[-+]?\d+)?$/i.test(cell) ? cell.replace(',', '.') : cell))
      .map((cell, column) => ({ cell, name: header![column + 3]! }))
      .filter(({ cell }) => cell !== '');
    yield columns.map(({ cell, name }, index) => {
      const item = { ...core, index, name };
      if (!/^[-+]?0\d/.test(cell) && readCell(cell)) {
        const tensor = within(place, () => tensorFromText(readListText(cell), { keepDigits: true }));
        return found(name, tensor, place, { item, isUntyped: true });
      }
      hasText = true;
      return found(name, fromStrings([], [Buffer.from(cell)]), place, { item });
    });
  }
  if (hasText) notify(`cells of ${input.name} were compared as text; only --format json keeps all of a larger tensor`);
}

function parseRows(input: Input, delimiter: string): string[][] {
  const { parse, CsvError } = require('csv-parse/sync') as typeof import('csv-parse/sync');
  try {
    return parse(asUtf8(input).readAll(), {
      bom: true,
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      skip_empty_lines: true,
    });
  } catch (cause) {
    throw cause instanceof CsvError ? new TfwireError('input', `${input.name}: ${cause.message}`, { cause }) : cause;
  }
}
