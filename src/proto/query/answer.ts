// The printers that answer a question about messages, where the plain ones print all of each.

import type { Sink } from '../../base/bytes.ts';
import { TfwireError, within } from '../../base/error.ts';
import { Out, PackedText } from '../../base/out.ts';
import { NO_COLOR } from '../../base/palette.ts';
import { formatCount, printableJson } from '../../base/text.ts';
import { Kind, type MessageType } from '../../schema/message-type.ts';
import { type Value, wholeMessage } from '../binary/values.ts';
import { resolvePath } from '../path/resolve.ts';
import { type Format, type Printer, type PrintOptions, printerOn, soundMessage } from '../print/printer.ts';
import { type Cell, type Column, cellText, jsonCellWriter, PLAIN_CELL_BYTES, writePlainCell } from './cells.ts';
import { createGrid } from './grid.ts';
import { fieldWriter, rawWriter } from './one-field.ts';
import { rowMaker } from './rows.ts';
import { MAX_COUNTED_PATHS, StreamStatistics } from './statistics.ts';

export interface Question extends Omit<PrintOptions, 'format'> {
  readonly format: Format | 'table' | 'csv' | 'raw';
  /** The paths to print. With none, `raw` gives the whole message. */
  readonly fields: readonly string[];
  /** Count the fields of all the messages, and print only that. */
  readonly stats: boolean;
  readonly notify: (message: string) => void;
}

export interface Answer extends Printer {
  /** Writes what is due after the last message. Returns the paths that never led to a value. */
  finish(): readonly string[];
}

const COMMA = 0x2c;
const CRLF = new PackedText('\r\n');

interface Writer {
  write(message: Value): void;
  flush?(): void;
  finish?(): void;
}

/** Throws a usage error for a path that `type` lacks. */
export function createAnswer(type: MessageType, question: Question, sink: Sink): Answer {
  const out = new Out(sink);
  const { format, fields, schema } = question;
  const options: PrintOptions = { ...question, format: format === 'json' || format === 'pretty' ? format : 'text' };
  const columns = fields.map((heading) => {
    return { heading, path: within(`--field ${heading}`, () => resolvePath(type, heading, schema)), found: 0 };
  });
  const writer = chooseWriter(columns, question, options, out);
  const flush = () => {
    writer.flush?.();
    out.flush();
  };
  const printer = printerOn(out, question.palette, (message) => {
    const validation = soundMessage(type, message, options);
    writer.write(wholeMessage(validation));
    return validation;
  });
  return {
    ...printer,
    flush,
    finish() {
      writer.finish?.();
      flush();
      return columns.filter(({ found }) => found === 0).map(({ heading }) => heading);
    },
  };
}

function chooseWriter(columns: Column[], question: Question, options: PrintOptions, out: Out): Writer {
  const { format, palette = NO_COLOR, notify } = question;
  if (question.stats) {
    const statistics = new StreamStatistics();
    return {
      write: (message) => statistics.add(message),
      finish() {
        statistics.write(format === 'json' || format === 'csv' ? format : 'table', palette, out);
        if (statistics.isPartial) notify(`only the first ${formatCount(MAX_COUNTED_PATHS)} paths were counted`);
      },
    };
  }
  if (format === 'raw') return rawBytes(columns[0] ?? { heading: '', path: [], found: 0 }, notify, out);
  if (columns.length === 1 && format === options.format) return { write: fieldWriter(columns[0]!, options, out) };
  if (format === 'json') return { write: jsonRows(columns, options, out) };

  const headings = columns.map(({ heading }) => heading);
  const grid = createGrid(format === 'csv' ? 'csv' : 'table', headings, palette, out);
  let hasRows = false;
  return {
    write: rowMaker(columns, (cells) => {
      hasRows = true;
      if (format !== 'csv' || !grid.isFlushed() || !writePlainRow(out, cells)) grid.add(cells.map(cellText));
    }),
    // The headings wait for the first rows, which set the widths of a table.
    flush: () => hasRows && grid.flush(),
    finish: grid.flush,
  };
}

/** Writes a row of CSV if none of its cells needs quotes or a guard, as in a loss curve, and returns whether it did. */
function writePlainRow(out: Out, cells: readonly Cell[]): boolean {
  out.reserve(PLAIN_CELL_BYTES * cells.length);
  const start = out.pos;
  let isPlain = true;
  for (let index = 0; isPlain && index < cells.length; index++) {
    if (index > 0) out.byte(COMMA);
    isPlain = writePlainCell(out, cells[index]);
  }
  // A lone empty cell needs its quotes.
  isPlain &&= out.pos > start;
  if (isPlain) out.put(CRLF);
  else out.pos = start;
  return isPlain;
}

function rawBytes(column: Column, notify: Question['notify'], out: Out): Writer {
  const field = column.path.at(-1)?.field;
  if (field && field.kind < Kind.String) {
    throw new TfwireError('usage', `--format raw writes bytes, and ${field.name} is of type ${field.typeName}`);
  }
  return {
    write: rawWriter(column, out),
    finish() {
      if (column.found < 2) return;
      notify(`wrote ${formatCount(column.found)} values end to end; --where, --skip and --count pick one`);
    },
  };
}

function jsonRows(columns: readonly Column[], options: PrintOptions, out: Out): Writer['write'] {
  const { palette = NO_COLOR } = options;
  const keys = columns.map(
    ({ heading }, index) => `${index === 0 ? '{' : ','}${palette.name(printableJson(heading))}:`,
  );
  const writeCell = jsonCellWriter(out, options);
  return rowMaker(columns, (cells) => {
    for (let index = 0; index < cells.length; index++) {
      out.text(keys[index]!);
      writeCell(cells[index], columns[index]!);
    }
    out.text('}\n');
  });
}
