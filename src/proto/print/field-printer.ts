import type { Cursor } from '../../base/cursor.ts';
import { within } from '../../base/error.ts';
import { Out } from '../../base/out.ts';
import type { Sink } from '../../base/sink.ts';
import { printable } from '../../base/text.ts';
import { Kind, type Layout, type Slot } from '../../schema/message-type.ts';
import { damageError } from '../binary/check.ts';
import { isUtf8Between } from '../binary/utf8.ts';
import { Survey } from '../binary/validation.ts';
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
export function createFieldPrinter(layout: Layout, path: string, options: PrintOptions, sink: Sink): FieldPrinter {
  const out = new Out(sink);
  const steps = within(`--field ${path}`, () => resolvePath(layout, path));
  const printMessage = messagePrinter(out, options);
  const isJson = options.format === 'json';
  const printer = { ...printerOn(out, options.palette, print), found: 0 };

  function scalar(slot: Slot, value: Cursor): void {
    printer.found++;
    out.reserve(0);
    if (isJson) writeJsonScalar(out, slot, value);
    else if (slot.kind === Kind.String && isUtf8Between(value, value.start, value.end)) {
      out.text(printable(value.payload().toString()));
    } else writeScalar(out, slot, value);
    out.byte(NEWLINE);
  }

  const listener: PickListener = {
    scalar,
    message(inner, bytes) {
      if (printer.found++ > 0 && !isJson) out.text('\n');
      within(`in the value of ${path}`, () => printMessage(inner, bytes));
    },
    list(slot, survey) {
      printer.found++;
      if (isJson || slot.child) within(`in the value of ${path}`, () => printMessage(survey.layout, survey.bytes));
      else eachValue(survey, (value) => scalar(slot, value));
    },
    keyText: (slot, value) => (slot.kind === Kind.String ? value.payload().toString() : spellScalar(slot, value)),
  };

  function print(bytes: Uint8Array): Survey {
    const survey = new Survey(layout, bytes, { refuseNonUtf8: isJson });
    if (survey.damage) throw damageError(survey, options.schema);
    if (options.strict) refuseUnknown(survey, options);
    pick(survey, steps, listener);
    return survey;
  }

  return printer;
}
