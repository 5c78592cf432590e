// For each field and map key in a stream: how many records have it, and the range of its values.
import type { Out } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatCount, plural, printableJson } from '../../base/text.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { elementReader, lanesOf } from '../../tensor/core/elements.ts';
import { elementCount, storedCount } from '../../tensor/core/tensor.ts';
import { TENSOR } from '../binary/embedded.ts';
import {
  arrangementOf,
  numberOf,
  partOfEntry,
  unknownRanges,
  unknownValuesOf,
  type Value,
  type Values,
  valuesOf,
} from '../binary/values.ts';
import { FEATURE, float32ScalarOf, tensorOf } from '../path/contents.ts';
import { isSet } from '../path/select.ts';
import { fieldPath, spellKey } from '../path/syntax.ts';
import { formatNumber, printsAsFloat32 } from '../print/numbers.ts';
import { createGrid } from './grid.ts';

/** Past this many paths, new map keys and unknown numbers are left out, so that memory stays bounded. */
export const MAX_COUNTED_PATHS = 100_000;

type Numeric = number | bigint;

class Range {
  min: Numeric | undefined = undefined;
  max: Numeric | undefined = undefined;

  add(value: Numeric): void {
    if (this.min === undefined || value < this.min) this.min = value;
    if (this.max === undefined || value > this.max) this.max = value;
  }
}

/** What has been seen at one path. */
class Tally {
  records = 0;
  values = 0;
  nan = 0;
  lastRecord = 0;
  readonly numbers = new Range();
  readonly lengths = new Range();
  isFloat32 = true;
  /** By field number, or by the spelling of a map key. */
  readonly inner = new Map<number | string, Tally>();

  constructor(
    readonly path: string,
    readonly field: Field | undefined,
  ) {}
}

export class StreamStatistics {
  records = 0;
  /** Whether some keys were left out for the limit. */
  isPartial = false;
  private readonly root = new Tally('', undefined);
  private paths = 0;

  add(message: Value): void {
    this.records++;
    this.addFields(this.root, message);
  }

  private addFields(tally: Tally, message: Value): void {
    const arrangement = arrangementOf(message);
    for (const field of message.field.child!.fields) {
      if (arrangement.known[field.index])
        this.addAll(tally, field.number, field, valuesOf(message, field, arrangement));
    }
    if (arrangement.unknown.length === 0) return;
    for (const [number, ranges] of unknownRanges(message, arrangement)) {
      // Apart from a known field of the same number, which came with the right wire type.
      this.addAll(tally, number + 0.5, undefined, unknownValuesOf(message, number, ranges));
    }
  }

  private addAll(parent: Tally, slot: number, field: Field | undefined, values: Values): void {
    let tally: Tally | undefined;
    for (let value = values.next(); value; value = values.next()) {
      if (!isSet(value)) continue;
      tally ??=
        parent.inner.get(slot) ??
        this.open(parent, slot, fieldPath(parent.path, field?.name ?? Math.floor(slot)), field);
      if (!tally) return;
      if (field?.isMap) this.addEntry(tally, value);
      else this.addValue(tally, value);
    }
  }

  private addEntry(map: Tally, entry: Value): void {
    this.count(map);
    const key = spellKey(partOfEntry(entry, 0));
    const value = partOfEntry(entry, 1);
    const tally = map.inner.get(key) ?? this.open(map, key, `${map.path}[${key}]`, value.field);
    if (tally) this.addValue(tally, value);
  }

  private addValue(tally: Tally, value: Value): void {
    this.count(tally);
    const { kind, child, typeName } = value.field;
    if (kind < Kind.String) addNumber(tally, numberOf(value), kind === Kind.Float, 1);
    else if (!child) tally.lengths.add(value.end - value.start);
    else {
      if (typeName === TENSOR) addElements(tally, value);
      this.addFields(tally, value);
    }
  }

  private count(tally: Tally): void {
    tally.values++;
    if (tally.lastRecord !== this.records) tally.records++;
    tally.lastRecord = this.records;
  }

  private open(parent: Tally, slot: number | string, path: string, field: Field | undefined): Tally | undefined {
    this.isPartial ||= this.paths === MAX_COUNTED_PATHS;
    if (this.isPartial) return undefined;
    this.paths++;
    const tally = new Tally(path, field);
    parent.inner.set(slot, tally);
    return tally;
  }

  write(format: 'table' | 'csv' | 'json', palette: Palette, out: Out): void {
    const figures = () => descendantsOf(this.root).map((tally) => this.figuresOf(tally));
    if (format === 'json') {
      out.write(`${printableJson({ records: this.records, fields: figures() })}\n`);
    } else if (format === 'csv') {
      const headings = ['path', 'records', 'missing', 'values', 'min', 'max', 'nan', 'minBytes', 'maxBytes'] as const;
      const grid = createGrid('csv', headings, palette, out);
      for (const row of figures()) {
        grid.add(headings.map((key) => ({ text: String(row[key] ?? ''), isNumber: key !== 'path' })));
      }
      grid.flush();
    } else this.writeTable(palette, out);
  }

  private figuresOf(tally: Tally) {
    const { path, records, values, nan, numbers, lengths } = tally;
    // As in ProtoJSON, what a double cannot hold is a string.
    const [min, max] = [numbers.min, numbers.max].map((end) => {
      if (end === undefined) return undefined;
      return typeof end === 'bigint' || !Number.isFinite(end)
        ? String(end)
        : Number(formatNumber(end, tally.isFloat32));
    });
    const missing = this.records - records;
    return {
      path,
      records,
      missing,
      values,
      min,
      max,
      nan: nan || undefined,
      minBytes: lengths.min,
      maxBytes: lengths.max,
    };
  }

  private writeTable(palette: Palette, out: Out): void {
    out.text(`${plural(this.records, 'record')}\n`);
    const rows = tableRows(this.root);
    if (rows.length === 0) return;
    const grid = createGrid('table', ['field', 'records', 'missing', 'values', 'range'], palette, out);
    // Nothing here may be cut short, and every part is printable already.
    const add = (...texts: string[]) => grid.add(texts.map((text) => ({ text, isNumber: true })));
    for (const { path, records, values, range } of rows) {
      const lines = wrapPath(path);
      for (const line of lines.slice(0, -1)) add(line, '', '', '', '');
      const missing = records < this.records ? formatCount(this.records - records) : '';
      add(lines.at(-1)!, formatCount(records), missing, formatCount(values), range);
    }
    grid.flush();
  }
}

interface TableRow extends Pick<Tally, 'path' | 'records' | 'values'> {
  readonly range: string;
}

function tableRows(parent: Tally): TableRow[] {
  return childrenOf(parent).flatMap((tally) => {
    const { path, records, values, field, inner } = tally;
    // A Feature that always has the same kind of list takes one row, for the items of that.
    const list = field?.typeName === FEATURE && inner.size === 1 ? childrenOf(tally)[0]! : undefined;
    const items = list?.field && list.inner.size === 1 ? list.inner.get(1) : undefined;
    if (items) {
      const empty = items.records < records ? `, empty in ${formatCount(records - items.records)}` : '';
      return { path, records, values: items.values, range: describeRange(items) + empty };
    }
    const own = isImplied(tally) ? [] : [{ path, records, values, range: describeRange(tally) }];
    return [...own, ...tableRows(tally)];
  });
}

/** One long path would widen every row of the table. */
const MAX_PATH_COLUMNS = 42;

/** Breaks a long path before its dots and brackets, and indents the lines after the first. */
function wrapPath(path: string): string[] {
  const lines: string[] = [];
  for (const part of path.match(/\["(?:[^"\\]|\\.)*"\]|.[^.[]*/g)!) {
    const last = lines.at(-1);
    if (last === undefined) lines.push(part);
    else if (last.length + part.length > MAX_PATH_COLUMNS) lines.push(`  ${part}`);
    else lines[lines.length - 1] += part;
  }
  return lines;
}

function addNumber(tally: Tally, value: Numeric, isFloat32: boolean, times: number): void {
  tally.isFloat32 &&= isFloat32;
  if (Number.isNaN(value)) tally.nan += times;
  else tally.numbers.add(value);
}

function addElements(tally: Tally, value: Value): void {
  const float32 = float32ScalarOf(value);
  if (float32 !== undefined) addNumber(tally, float32, true, 1);
  const tensor = float32 === undefined ? tensorOf(value) : undefined;
  if (!tensor || tensor.ends || lanesOf(tensor.dtype) > 1) return;
  const read = elementReader(tensor);
  const isFloat32 = printsAsFloat32(tensor.dtype);
  const last = storedCount(tensor) - 1;
  for (let index = 0; index <= last; index++) {
    addNumber(tally, read(index), isFloat32, index === last ? elementCount(tensor.shape) - last : 1);
  }
}

/** Fields in order of number, and keys in order of spelling. */
function childrenOf({ inner }: Tally): Tally[] {
  return [...inner].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tally]) => tally);
}

function descendantsOf(parent: Tally): Tally[] {
  return childrenOf(parent).flatMap((tally) => [tally, ...descendantsOf(tally)]);
}

/** Whether the row of a message would only repeat that of a field inside it, which every such record has. */
function isImplied({ inner, records, numbers, nan }: Tally): boolean {
  return numbers.min === undefined && nan === 0 && [...inner.values()].some((each) => each.records === records);
}

function describeRange({ field, numbers, lengths, nan, isFloat32 }: Tally): string {
  const span = ({ min, max }: Range, spell: (end: Numeric) => string) =>
    min === max ? spell(min!) : `${spell(min!)} to ${spell(max!)}`;
  const spellNumber = (end: Numeric) =>
    field?.kind === Kind.Bool
      ? String(end === 1)
      : (field?.enumNames?.get(Number(end)) ?? formatNumber(end, isFloat32));
  const parts = [
    numbers.min !== undefined && span(numbers, spellNumber),
    lengths.min !== undefined && `${span(lengths, formatCount)} ${lengths.max === 1 ? 'byte' : 'bytes'}`,
    nan > 0 && `${formatCount(nan)} NaN`,
  ];
  return parts.filter(Boolean).join(', ');
}
