import type { Cursor } from '../../base/cursor.ts';
import { within } from '../../base/error.ts';
import { Out } from '../../base/out.ts';
import type { Sink } from '../../base/sink.ts';
import { printable } from '../../base/text.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { damageError } from '../binary/check.ts';
import { isUtf8Between } from '../binary/utf8.ts';
import { Validation } from '../binary/validation.ts';
import { resolvePath } from '../path/field-path.ts';
import { eachValue, type PickListener, pick } from '../path/pick.ts';
import { writeJsonScalar } from './json-scalars.ts';
import { messagePrinter, type Printer, type PrintOptions, printerOn, refuseUnknown } from './printer.ts';
import { spellScalar, writeScalar } from './scalars.ts';
import { NEWLINE } from './text.ts';

interface FieldPrinter extends Printer {
  /** How many values have been printed. */
  readonly found: number;
}

/** Prints only what `path` leads to in each message: a scalar bare on a line, for a script to read. */
export function createFieldPrinter(type: MessageType, path: string, options: PrintOptions, sink: Sink): FieldPrinter {
  const out = new Out(sink);
  const steps = within(`--field ${path}`, () => resolvePath(type, path));
  const printMessage = messagePrinter(out, options);
  const isJson = options.format === 'json';
  const printer = { ...printerOn(out, options.palette, print), found: 0 };

  function scalar(field: Field, value: Cursor): void {
    printer.found++;
    out.reserve(0);
    if (isJson) writeJsonScalar(out, field, value);
    else if (field.kind === Kind.String && isUtf8Between(value, value.start, value.end)) {
      out.text(printable(value.payload().toString()));
    } else writeScalar(out, field, value);
    out.byte(NEWLINE);
  }

  const listener: PickListener = {
    scalar,
    message(inner, bytes) {
      if (printer.found++ > 0 && !isJson) out.text('\n');
      within(`in the value of ${path}`, () => printMessage(inner, bytes));
    },
    list(field, validation) {
      printer.found++;
      if (isJson || field.child)
        within(`in the value of ${path}`, () => printMessage(validation.type, validation.bytes));
      else eachValue(validation, (value) => scalar(field, value));
    },
    keyText: (field, value) => (field.kind === Kind.String ? value.payload().toString() : spellScalar(field, value)),
  };

  function print(bytes: Uint8Array): Validation {
    const validation = new Validation(type, bytes, { refuseNonUtf8: isJson });
    if (validation.damage) throw damageError(validation, options.schema);
    if (options.strict) refuseUnknown(validation, options);
    pick(validation, steps, listener);
    return validation;
  }

  return printer;
}
