import { Out } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import type { Sink } from '../../base/sink.ts';
import { printableJson } from '../../base/text.ts';
import { type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { allTypes, type TypeSource } from '../../schema/type-source.ts';
import { damageError } from '../binary/check.ts';
import { describeDamage } from '../binary/describe-damage.ts';
import { type Fit, rankTypes } from '../binary/fit.ts';
import { Validation } from '../binary/validation.ts';
import { type Printer, printerOn } from '../print/printer.ts';
import { describeFits } from './candidates.ts';
import { listRuns } from './runs.ts';
import { RunTable } from './table.ts';
import { RunTree } from './tree.ts';

export interface InspectOptions {
  /** Without one, the types in `schema` are ranked by how well they fit. */
  readonly type: MessageType | undefined;
  readonly format: 'pretty' | 'json';
  readonly palette: Palette;
  readonly schema: TypeSource;
}

/** A printer of what each byte means. It shows all it can of damaged input before it throws. */
export function createInspector({ type: given, format, palette, schema }: InspectOptions, sink: Sink): Printer {
  const out = new Out(sink);
  const type = given ?? UNTYPED;
  const types = given ? undefined : allTypes(schema);
  return printerOn(out, palette, (bytes) => {
    const validation = new Validation(type, bytes);
    const fits = types && rankTypes(types, bytes);
    if (format === 'json') writeJson(out, validation, fits);
    else writeTable(out, validation, fits, palette);
    if (validation.damage) throw damageError(validation, schema);
    return validation;
  });
}

function writeTable(out: Out, validation: Validation, fits: readonly Fit[] | undefined, palette: Palette): void {
  const { bytes, damage } = validation;
  if (bytes.length === 0) {
    out.text(fits ? describeFits(fits, 0, palette) : 'No bytes: every field is at its default.\n');
    return;
  }
  const table = new RunTable(out, bytes, palette, !fits);
  listRuns(validation, table);
  if (damage) table.damaged(damage.intact);
  // Another schema is no help with bytes that are no message of any type.
  if (fits && (fits.length > 0 || !damage)) out.text(`\n${describeFits(fits, bytes.length, palette)}`);
}

function writeJson(out: Out, validation: Validation, fits: readonly Fit[] | undefined): void {
  const member = (key: string, value: unknown) => out.text(`,"${key}":${printableJson(value)}`);
  out.text(`{"size":${validation.bytes.length}`);
  if (fits) {
    const candidates = fits.map(({ type, ...facts }) => ({ type: type.name, ...facts }));
    member('candidates', candidates);
  } else member('type', validation.type.name);
  out.text(',"fields":[');
  listRuns(validation, new RunTree(out));
  out.text(']');
  if (validation.damage) member('damage', describeDamage(validation));
  out.text('}\n');
}
