// What one path leads to in each message, printed bare for a script to read.
import { within } from '../../base/error.ts';
import type { Out } from '../../base/out.ts';
import { printable } from '../../base/text.ts';
import { Kind, typeAround } from '../../schema/message-type.ts';
import { joinRanges } from '../binary/arrange.ts';
import { isUtf8Between } from '../binary/utf8.ts';
import { arrangementOf, type Value } from '../binary/values.ts';
import { FEATURE, itemsOfFeature } from '../path/contents.ts';
import { follow, isMisfit, isWholeList, someValueAt } from '../path/select.ts';
import { writeJsonScalar } from '../print/json.ts';
import { messagePrinter, type PrintOptions } from '../print/printer.ts';
import { writeScalar } from '../print/scalars.ts';
import { NEWLINE } from '../print/text.ts';
import { type Column, scalarTensorIn } from './cells.ts';

/** Prints a scalar on a line, and a message or a whole list of messages in `options.format`. */
export function fieldWriter(column: Column, options: PrintOptions, out: Out): (message: Value) => void {
  const printMessage = messagePrinter(out, options);
  const isJson = options.format === 'json';
  const last = column.path.at(-1)!;
  const toParent = column.path.slice(0, -1);
  const list = isWholeList(last) ? last.field : undefined;
  const listType = list && (isJson || list.child) ? typeAround(list) : undefined;
  const place = `in the value of ${column.heading}`;
  let needsGap = false;

  function writeValue(value: Value): void {
    const { field } = value;
    column.found++;
    if (field.child) {
      if (needsGap) out.text('\n');
      needsGap = !isJson;
      within(place, () => printMessage(field.child!, value.bytes()));
      return;
    }
    const cursor = value.cursor();
    out.reserve(0);
    if (isJson) writeJsonScalar(out, field, cursor);
    else if (field.kind === Kind.String && isUtf8Between(cursor, value.start, value.end)) {
      out.text(printable(value.bytes().toString()));
    } else writeScalar(out, field, cursor);
    out.byte(NEWLINE);
  }

  function writeField(parent: Value): false {
    if (list) column.found++;
    if (listType && parent.field.child === last.owner && !isMisfit(parent, last)) {
      const bytes = joinRanges(parent.source.bytes, arrangementOf(parent).known[list!.index] ?? []);
      within(place, () => printMessage(listType, bytes));
      return false;
    }
    const values = follow(parent, last);
    for (let value = values.next(); value; value = values.next()) writeValue(value);
    return false;
  }

  return (message) => void someValueAt(message, toParent, writeField);
}

/** Writes the bytes of a string, of a message, or of the strings in a scalar tensor or a Feature, with nothing around them. */
export function rawWriter(column: Column, out: Out): (message: Value) => void {
  function writeValue(value: Value): false {
    if (value.field.kind < Kind.String) return false;
    const items = value.field.typeName === FEATURE ? itemsOfFeature(value) : undefined;
    let item = items?.next();
    if (item?.field.kind === Kind.Bytes) {
      for (; item; item = items!.next()) writeValue(item);
      return false;
    }
    column.found++;
    const tensor = scalarTensorIn(value);
    out.write(tensor?.dtype.kind === 'string' ? tensor.data : value.bytes());
    return false;
  }
  return (message) => void someValueAt(message, column.path, writeValue);
}
