import { TfwireError } from '../../base/error.ts';
import { NO_COLOR } from '../../base/palette.ts';
import type { ItemWriter } from '../../client/drain/delivery.ts';
import { descriptorNamed, refuseBinaryOnTerminal } from '../io/output.ts';
import { paletteFor, STDOUT } from '../io/terminal.ts';
import { ITEM_ENCODERS } from './item-encoders.ts';
import { NpyWriter } from './npy-writer.ts';
import { openPath, openStandardOutput } from './open-destination.ts';
import { StreamWriter } from './stream-writer.ts';

export const DRAIN_FORMATS = ['pretty', 'summary', 'json', 'raw', 'npy', 'tfrecord'] as const;

export interface DrainOutputOptions {
  format: (typeof DRAIN_FORMATS)[number];
  output?: string;
  full?: boolean;
  precision?: number;
}

export async function openWriter(
  { format, output, full, precision }: DrainOutputOptions,
  signal: AbortSignal,
): Promise<ItemWriter & { close(): unknown }> {
  // Opening /dev/stdout afresh fails on a socket, and in a file would not move the shell's position.
  const path = descriptorNamed(output) === STDOUT ? undefined : output;
  if (format === 'npy') {
    if (path !== undefined) return new NpyWriter(path);
    throw new TfwireError('usage', 'npy is a file a tensor, so it needs a directory', { hint: 'add -o DIRECTORY' });
  }
  if (path === undefined && (format === 'raw' || format === 'tfrecord')) {
    refuseBinaryOnTerminal('add -o FILE, pipe it somewhere, or use --format json');
  }
  const options = { palette: path === undefined ? paletteFor(STDOUT) : NO_COLOR, full, precision };
  const encode = ITEM_ENCODERS[format];
  const destination = path === undefined ? openStandardOutput() : await openPath(path, signal);
  return new StreamWriter(destination, (item) => encode(item, options));
}
