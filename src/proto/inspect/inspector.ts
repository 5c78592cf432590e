import type { Sink } from '../../base/bytes.ts';
import { Out } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatBytes, plural, printableJson } from '../../base/text.ts';
import { type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { allTypes, type TypeSource } from '../../schema/type-source.ts';
import { damageError } from '../binary/check.ts';
import { describeDamage } from '../binary/describe-damage.ts';
import { FIT_SAMPLE_BYTES, type Fit, rankTypes } from '../binary/fit.ts';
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

export interface Inspector extends Printer {
  /** Offers a message of a stream as evidence of its type, before it is printed. The stream is judged as a whole. */
  consider(bytes: Uint8Array): void;
  /** Says which types fit, after the last message. */
  finish(): void;
}

const MAX_SAMPLES = 64;

/** A printer of what each byte means. It shows all it can of damaged input before it throws. */
export function createInspector({ type: given, format, palette, schema }: InspectOptions, sink: Sink): Inspector {
  const out = new Out(sink);
  const type = given ?? UNTYPED;
  const samples: Uint8Array[] = [];
  const seen = { messages: 0, bytes: 0 };
  let isDamaged = false;
  let ranking: readonly Fit[] | undefined;
  const rank = () => {
    ranking ??= rankTypes(allTypes(schema), samples);
    return ranking;
  };

  const printer = printerOn(out, palette, (message) => {
    const validation = message instanceof Validation ? message : new Validation(type, message);
    if (format === 'json') writeJson(out, validation, given ? undefined : rank());
    else writeTable(out, validation, palette);
    isDamaged ||= validation.damage !== undefined;
    if (validation.damage) throw damageError(validation, schema);
    return validation;
  });

  return {
    ...printer,
    consider(bytes) {
      if (!given && samples.length < MAX_SAMPLES && seen.bytes < FIT_SAMPLE_BYTES) samples.push(bytes);
      seen.messages++;
      seen.bytes += bytes.length;
    },
    finish() {
      // Another schema is no help with bytes that are no message of any type.
      if (samples.length === 0 || format === 'json' || (isDamaged && rank().length === 0)) return;
      const sampleBytes = samples.reduce((sum, { length }) => sum + length, 0);
      const basis =
        sampleBytes > FIT_SAMPLE_BYTES
          ? `the first ${formatBytes(FIT_SAMPLE_BYTES)}`
          : seen.messages > 1 &&
            `${samples.length < seen.messages ? 'the first ' : ''}${plural(samples.length, 'record')} together`;
      out.text(sampleBytes === 0 ? EMPTY_FITS_ALL : `\n${describeFits(rank(), basis || undefined, palette)}`);
      out.flush();
    },
  };
}

const EMPTY_FITS_ALL = 'No bytes at all are a valid message of every type.\n';

function writeTable(out: Out, validation: Validation, palette: Palette): void {
  const { type, bytes, damage } = validation;
  if (bytes.length === 0) {
    out.text('No bytes: every field is at its default.\n');
    return;
  }
  const table = new RunTable(out, bytes, palette, type !== UNTYPED);
  listRuns(validation, table);
  if (damage) table.damaged(damage.intact);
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
