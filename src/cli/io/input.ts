import { fstatSync, openSync } from 'node:fs';
import { fileError, TfwireError } from '../../common/error.ts';
import { MAX_MESSAGE_BYTES } from '../../common/limits.ts';
import { readSome } from './descriptor.ts';
import { isTerminal, STDIN } from './terminal.ts';

const CHUNK_BYTES = 256 * 1024;

/** A file, standard input or the text of `-d`. It can be read once, by either method. */
export interface Input {
  /** How errors refer to it. */
  readonly name: string;
  /** Known for a regular file and for `-d`. */
  readonly size: number | undefined;
  /** Fresh buffers, each as soon as it has arrived. */
  chunks(): Iterable<Buffer>;
  readAll(): Buffer;
}

export function openInput(file: string | undefined, data?: string): Input {
  if (data !== undefined) {
    if (file !== undefined) throw new TfwireError('usage', `both a file (${file}) and -d were given; give one`);
    const bytes = Buffer.from(data);
    return { name: '-d', size: bytes.length, chunks: () => [bytes], readAll: () => bytes };
  }
  if (file !== undefined && file !== '-') {
    return descriptorInput(
      reading(file, () => openSync(file, 'r')),
      file,
    );
  }
  if (isTerminal(STDIN)) {
    throw new TfwireError('usage', 'no input', { hint: 'name a file, pipe something in, or paste it after -d' });
  }
  return descriptorInput(STDIN, 'stdin');
}

function descriptorInput(fd: number, name: string): Input {
  const stats = fstatSync(fd);
  const size = stats.isFile() && stats.size > 0 ? stats.size : undefined;

  function* chunks(bufferBytes = CHUNK_BYTES): Generator<Buffer> {
    for (let free = Buffer.allocUnsafe(bufferBytes); ; ) {
      const length = reading(name, () => readSome(fd, free));
      if (length === 0) return;
      yield free.subarray(0, length);
      free = length < free.length ? free.subarray(length) : Buffer.allocUnsafe(CHUNK_BYTES);
    }
  }

  function readAll(): Buffer {
    checkSize(name, size ?? 0);
    const parts: Buffer[] = [];
    let total = 0;
    for (const chunk of chunks(size)) {
      total += chunk.length;
      checkSize(name, total);
      parts.push(chunk);
    }
    return parts.length === 1 ? parts[0]! : Buffer.concat(parts, total);
  }

  return { name, size, chunks, readAll };
}

function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES) throw new TfwireError('input', `${name} is larger than the limit of 2 GiB`);
}

function reading<T>(name: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw fileError('read', name, error);
  }
}
