import { within } from '../../base/error.ts';
import { Out } from '../../base/out.ts';
import type { Sink } from '../../base/sink.ts';
import { printable } from '../../base/text.ts';
import { Kind, type MessageType, typeAround } from '../../schema/message-type.ts';
import { joinRanges } from '../binary/arrange.ts';
import { damageError } from '../binary/check.ts';
import { isUtf8Between } from '../binary/utf8.ts';
import { Validation } from '../binary/validation.ts';
import { arrangementOf, type Value, wholeMessage } from '../binary/values.ts';
import { resolvePath } from '../path/resolve.ts';
import { follow, isMisfit, isOpenList, someValueAt } from '../path/select.ts';
import { writeJsonScalar } from './json-scalars.ts';
import { messagePrinter, type Printer, type PrintOptions, printerOn, refuseUnknown } from './printer.ts';
import { writeScalar } from './scalars.ts';
import { NEWLINE } from './text.ts';

interface FieldPrinter extends Printer {
  /** How many values have been printed. */
  readonly found: number;
}

/** Prints only what `path` leads to in each message: a scalar bare on a line, for a script to read. */
export function createFieldPrinter(type: MessageType, path: string, options: PrintOptions, sink: Sink): FieldPrinter {
  const out = new Out(sink);
  const steps = within(`--field ${path}`, () => resolvePath(type, path, options.schema));
  const printMessage = messagePrinter(out, options);
  const isJson = options.format === 'json';
  const printer = { ...printerOn(out, options.palette, print), found: 0 };

  const last = steps.at(-1)!;
  const toParent = steps.slice(0, -1);
  const list = last.field && isOpenList(last) && last.selectors.length === 0 ? last.field : undefined;
  const listType = list && (isJson || list.child) ? typeAround(list) : undefined;

  function printValue(value: Value): void {
    const { field } = value;
    printer.found++;
    if (field.child) {
      if (printer.found > 1 && !isJson) out.text('\n');
      within(`in the value of ${path}`, () => printMessage(field.child!, value.bytes()));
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

  function printField(parent: Value): false {
    if (list) printer.found++;
    if (listType && !isMisfit(parent, last)) {
      const bytes = joinRanges(parent.source.bytes, arrangementOf(parent).known[list!.index] ?? []);
      within(`in the value of ${path}`, () => printMessage(listType, bytes));
      return false;
    }
    const values = follow(parent, last);
    for (let value = values.next(); value; value = values.next()) printValue(value);
    return false;
  }

  function print(bytes: Uint8Array): Validation {
    const validation = new Validation(type, bytes, { refuseNonUtf8: isJson });
    if (validation.damage) throw damageError(validation, options.schema);
    if (options.strict) refuseUnknown(validation, options);
    someValueAt(wholeMessage(validation), toParent, printField);
    return validation;
  }

  return printer;
}
