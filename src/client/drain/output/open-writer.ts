import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onFile, TfwireError } from '../../../base/error.ts';
import { isScalar } from '../../../tensor/core/spec.ts';
import type { FormatOptions } from '../../../tensor/display/values.ts';
import type { DrainedItem, ItemWriter } from '../delivery.ts';
import { csvEncoder } from './csv.ts';
import type { Destination } from './destination.ts';
import { openPath, refuseExisting, Trimmer } from './file-destination.ts';
import { jsonEncoder, prettyEncoder, rawEncoder, summaryEncoder, tfrecordEncoder } from './formats.ts';
import { NpyWriter } from './npy-writer.ts';
import { type Core, isPathTemplate, PerCoreWriter, pathOf } from './per-core.ts';
import { ChunkBuffer, type ItemEncoder, StreamWriter } from './stream-writer.ts';
import { type TableOptions, tableEncoder } from './table.ts';

export const DRAIN_FORMATS = [
  'table',
  'pretty',
  'summary',
  'json',
  'csv',
  'raw',
  'npy',
  'tfrecord',
  'tfevents',
] as const;
export type DrainFormat = (typeof DRAIN_FORMATS)[number];

export interface WriterOptions extends FormatOptions, TableOptions {
  /** Without one, an item is a row of the table if `readsBestAsRow`, and is otherwise `pretty`. */
  readonly format: DrainFormat | undefined;
  /** Every core that items may come from, so that a file in the way is found before any item is taken. */
  readonly cores: readonly Core[];
  readonly signal: AbortSignal;
}

const ENCODERS = {
  table: tableEncoder,
  pretty: prettyEncoder,
  summary: summaryEncoder,
  json: jsonEncoder,
  csv: csvEncoder,
  raw: rawEncoder,
  tfrecord: tfrecordEncoder,
} satisfies Record<string, (options: WriterOptions) => ItemEncoder>;

/** Named scalars are a job's metrics, which people follow from step to step. */
export function readsBestAsRow({ names, tensors }: DrainedItem): boolean {
  return names !== undefined && tensors.some(isScalar);
}

/** `output` is a path, which may hold `{worker}` and `{device}`, or somewhere that is open already. */
export async function openWriter(output: string | Destination, options: WriterOptions): Promise<ItemWriter> {
  const { format, signal } = options;
  const buffer = new ChunkBuffer();
  const trimmer = new Trimmer();
  const openFile = async (path: string, encode: ItemEncoder) =>
    new StreamWriter(await openPath(path, trimmer, signal), encode, buffer);
  const closingTrimmer = (writer: ItemWriter): ItemWriter => ({
    groupsByCore: writer.groupsByCore ?? false,
    write: (...args) => writer.write(...args),
    close() {
      writer.close?.();
      trimmer.close();
    },
  });

  if (format === 'npy' || format === 'tfevents') {
    if (typeof output !== 'string') {
      const what = format === 'npy' ? 'a file a tensor' : 'a run for each core';
      throw new TfwireError('usage', `${format} is ${what}, so it needs a directory`, { hint: 'add -o DIRECTORY' });
    }
    const isTemplate = isPathTemplate(output);
    if (format === 'npy')
      return isTemplate ? new PerCoreWriter(output, (path) => new NpyWriter(path)) : new NpyWriter(output);
    if (!isTemplate) makeDirectory(output);
    const { eventsEncoder } = await import('./events.ts');
    const { eventFileName } = await import('../../../tensor/formats/summary.ts');
    const run = ['worker', 'device'].filter((key) => !output.includes(`{${key}}`)).map((key) => `${key}{${key}}`);
    const openRun = (path: string) =>
      openFile(join(makeDirectory(path), eventFileName(Date.now() / 1000)), eventsEncoder());
    return closingTrimmer(new PerCoreWriter(join(output, run.join('-')), openRun));
  }

  const newEncoder = () => (format ? ENCODERS[format](options) : defaultEncoder(options));
  if (typeof output !== 'string') return new StreamWriter(output, newEncoder(), buffer);
  if (!isPathTemplate(output)) return closingTrimmer(await openFile(output, newEncoder()));
  for (const path of new Set(options.cores.map((core) => pathOf(output, core)))) refuseExisting(path);
  const openCoreFile = (path: string) => {
    makeDirectory(dirname(path));
    return openFile(path, newEncoder());
  };
  return closingTrimmer(new PerCoreWriter(output, openCoreFile));
}

function defaultEncoder(options: WriterOptions): ItemEncoder {
  const pretty = prettyEncoder(options);
  let table: ItemEncoder | undefined;
  return (item, out) => {
    table = readsBestAsRow(item) ? (table ?? tableEncoder(options)) : undefined;
    (table ?? pretty)(item, out);
  };
}

function makeDirectory(path: string): string {
  onFile('write', path, () => mkdirSync(path, { recursive: true }));
  return path;
}
