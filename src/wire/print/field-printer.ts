import type { Cursor } from '../../common/cursor.ts';
import { within } from '../../common/error.ts';
import { Out } from '../../common/out.ts';
import type { Sink } from '../../common/sink.ts';
import { printable } from '../../common/text.ts';
import { damageError } from '../walk/check.ts';
import { resolvePath } from '../walk/field-path.ts';
import { Kind, type Layout, type Slot } from '../walk/layout.ts';
import { eachValue, type PickListener, pick } from '../walk/pick.ts';
import { Survey } from '../walk/survey.ts';
import { isUtf8Between } from '../walk/utf8.ts';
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
