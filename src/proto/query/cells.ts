// How one value of a row is written: in JSON, or as the text of a cell in a table or a CSV file.
import { isUtf8 } from 'node:buffer';
import { Cursor } from '../../base/cursor.ts';
import { within } from '../../base/error.ts';
import { capture, type Out, spell } from '../../base/out.ts';
import { Kind } from '../../schema/message-type.ts';
import { elementReader } from '../../tensor/core/elements.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import { writeTensorJson } from '../../tensor/formats/json/write-json.ts';
import { looksLikeText } from '../binary/utf8.ts';
import { numberOf, type Value, type Values } from '../binary/values.ts';
import { FEATURE, float32ScalarOf, itemsOfFeature, tensorOf } from '../path/contents.ts';
import type { PathStep } from '../path/resolve.ts';
import { quote } from '../path/syntax.ts';
import { writeJsonScalar } from '../print/json.ts';
import { formatElement, formatNumber, printsAsFloat32, writeNumber } from '../print/numbers.ts';
import { formatOneLine, jsonWriter, type PrintOptions } from '../print/printer.ts';
import { writeScalar } from '../print/scalars.ts';

/** One `--field`. */
export interface Column {
  /** The path as it was given. */
  readonly heading: string;
  readonly path: readonly PathStep[];
  /** How many values it has led to so far. */
  found: number;
}

/** One value, every item of a list, or nothing. */
export type Cell = Value | readonly Value[] | undefined;

export interface CellText {
  readonly text: string;
  /** False for text that came from data, which a spreadsheet must not run. */
  readonly isNumber: boolean;
}

export function scalarTensorIn(value: Value): Tensor | undefined {
  const tensor = tensorOf(value);
  return tensor?.shape.length === 0 && !tensor.dtype.message ? tensor : undefined;
}

/** A list of one item is that item, as most features of an Example are. */
export function cellText(cell: Cell): CellText | undefined {
  if (!Array.isArray(cell)) return cell && valueText(cell as Value);
  if (cell.length < 2) return cell[0] && valueText(cell[0]);
  const items = (cell as Value[]).map((item) =>
    item.field.kind === Kind.String || item.field.kind === Kind.Bytes ? quote(item.bytes()) : valueText(item).text,
  );
  return { text: `[${items.join(', ')}]`, isNumber: false };
}

function listOf(values: Values): Value[] {
  const items: Value[] = [];
  for (let item = values.next(); item; item = values.next()) items.push(item);
  return items;
}

function valueText(value: Value): CellText {
  const { field } = value;
  const { kind } = field;
  if (kind === Kind.Float || kind === Kind.Double) {
    return { text: formatNumber(numberOf(value), kind === Kind.Float), isNumber: true };
  }
  if (kind < Kind.String) return { text: spell((out) => writeScalar(out, field, value.cursor())), isNumber: true };
  if (!field.child) return bytesText(value.bytes(), kind === Kind.String);
  const float32 = float32ScalarOf(value);
  if (float32 !== undefined) return { text: formatNumber(float32, true), isNumber: true };
  if (field.typeName === FEATURE) return cellText(listOf(itemsOfFeature(value))) ?? { text: '[]', isNumber: false };
  const tensor = tensorOf(value);
  if (!tensor || tensor.dtype.message) return { text: formatOneLine(field.child, value.bytes()), isNumber: false };
  if (tensor.shape.length > 0) return { text: jsonValuesOf(tensor), isNumber: false };
  if (tensor.ends) return bytesText(Buffer.from(tensor.data), false);
  return { text: formatElement(tensor.dtype, elementReader(tensor), 0), isNumber: true };
}

/** A longer string goes the usual way. */
const MAX_PLAIN_BYTES = 64;
/** The most that `writePlainCell` writes. */
export const PLAIN_CELL_BYTES = 512;

/**
 * Writes what `cellText` would give without making a string, if that is nothing, a number or a short word: these need
 * no care in CSV. Returns false, perhaps with part of it written, for any other cell.
 */
export function writePlainCell(out: Out, cell: Cell): boolean {
  if (Array.isArray(cell)) return cell.length < 2 && writePlainCell(out, cell[0]);
  if (cell === undefined) return true;
  const value = cell as Value;
  const { field, source, start, end } = value;
  const { kind } = field;
  if (kind === Kind.Float || kind === Kind.Double) writeNumber(out, numberOf(value), kind === Kind.Float);
  else if (kind < Kind.String) writeScalar(out, field, value.cursor());
  else if (field.child) return writeScalarTensor(out, value);
  else {
    if (end - start > MAX_PLAIN_BYTES) return false;
    for (let at = start; at < end; at++) {
      if (!isWordByte(source.bytes[at]!)) return false;
      out.byte(source.bytes[at]!);
    }
  }
  return true;
}

function writeScalarTensor(out: Out, value: Value): boolean {
  const float32 = float32ScalarOf(value);
  if (float32 !== undefined) {
    writeNumber(out, float32, true);
    return true;
  }
  const tensor = scalarTensorIn(value);
  if (!tensor || !['float', 'int', 'uint'].includes(tensor.dtype.kind)) return false;
  writeNumber(out, elementReader(tensor)(0), printsAsFloat32(tensor.dtype));
  return true;
}

/** A letter, a digit, or one of `._/`. */
function isWordByte(byte: number): boolean {
  const letter = byte | 0x20;
  return (letter >= 0x61 && letter <= 0x7a) || (byte >= 0x2e && byte <= 0x39) || byte === 0x5f;
}

/** Text as it is, and other bytes quoted with escapes. */
function bytesText(bytes: Buffer, isString: boolean): CellText {
  const whole = Object.assign(new Cursor(bytes), { end: bytes.length });
  const isText = isString ? isUtf8(bytes) : looksLikeText(whole);
  return { text: isText ? bytes.toString() : quote(bytes), isNumber: false };
}

/** The `values` of a tensor's JSON, which is its last key. */
function jsonValuesOf(tensor: Tensor): string {
  const json = capture((sink) => writeTensorJson(tensor, sink));
  return json.slice(json.indexOf('"values":') + '"values":'.length, -1);
}

/** Writes cells as ProtoJSON does, with a scalar tensor as its value and nothing as null. */
export function jsonCellWriter(out: Out, options: PrintOptions): (cell: Cell, column: Column) => void {
  const writeMessage = jsonWriter(out, options);

  function writeValue(value: Value, { heading }: Column): void {
    const float32 = float32ScalarOf(value);
    const isPlain = Number.isFinite(float32);
    const tensor = isPlain ? undefined : scalarTensorIn(value);
    const { child } = value.field;
    out.reserve(0);
    if (isPlain) writeNumber(out, float32!, true);
    else if (tensor) out.write(jsonValuesOf(tensor));
    else if (child) within(`in the value of ${heading}`, () => writeMessage(child, value.bytes()));
    else writeJsonScalar(out, value.field, value.cursor());
  }

  return (cell, column) => {
    if (cell === undefined) out.text('null');
    else if (!Array.isArray(cell)) writeValue(cell as Value, column);
    else {
      // A map's entries each come as `"key":value`.
      const isMap = column.path.at(-1)!.field?.isMap === true;
      out.text(isMap ? '{' : '[');
      for (const [index, item] of cell.entries()) {
        if (index > 0) out.text(',');
        writeValue(item, column);
      }
      out.text(isMap ? '}' : ']');
    }
  };
}
