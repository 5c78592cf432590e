import { fstatSync, openSync } from 'node:fs';
import { type ByteSource, sourceOf } from '../../base/byte-source.ts';
import { readSome, readSomeLater } from '../../base/descriptor.ts';
import { fileError, onFile, TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { notice } from './notice.ts';
import { isTerminal, STDIN } from './terminal.ts';

const CHUNK_BYTES = 256 * 1024;
export const PATIENCE_MS = 1000;

/** A file, standard input or the text of `-d`. */
export interface Input extends ByteSource {
  /** How errors refer to it. */
  readonly name: string;
  /** Known for a regular file and for `-d`. */
  readonly size: number | undefined;
}

export function openInput(file: string | undefined, data?: string): Input {
  if (data !== undefined) {
    if (file !== undefined) throw new TfwireError('usage', `both a file (${file}) and -d were given; give one`);
    return inputOf('-d', Buffer.from(data));
  }
  if (file !== undefined && file !== '-') {
    return descriptorInput(
      onFile('read', file, () => openSync(file, 'r')),
      file,
    );
  }
  refuseTerminalInput();
  return descriptorInput(STDIN, 'stdin');
}

export function refuseTerminalInput(): void {
  if (!isTerminal(STDIN)) return;
  throw new TfwireError('usage', 'no input', { hint: 'name a file, pipe something in, or paste it after -d' });
}

export function inputOf(name: string, bytes: Buffer): Input {
  return { name, size: bytes.length, ...sourceOf(bytes) };
}

/**
 * Standard input, once something has come on it or it has ended. A script may leave it open and never write to it,
 * which looks just like a slow producer, so `waiting` is said after a while.
 */
export async function awaitStandardInput(waiting: string): Promise<Input> {
  const timer = setTimeout(() => notice(waiting), PATIENCE_MS);
  const first = Buffer.allocUnsafe(CHUNK_BYTES);
  const length = await readSomeLater(STDIN, first).catch((error: unknown) => {
    throw fileError('read', 'stdin', error);
  });
  clearTimeout(timer);
  return descriptorInput(STDIN, 'stdin', first.subarray(0, length));
}

function descriptorInput(fd: number, name: string, alreadyRead: Buffer = Buffer.alloc(0)): Input {
  const stats = fstatSync(fd);
  const size = stats.isFile() && stats.size > 0 ? stats.size : undefined;

  let head = alreadyRead;
  let free = Buffer.alloc(0);
  let ended = false;

  function read(into: Buffer): number {
    const length = ended ? 0 : onFile('read', name, () => readSome(fd, into));
    ended = length === 0;
    return length;
  }

  function nextChunk(): Buffer | undefined {
    if (free.length === 0) free = Buffer.allocUnsafe(CHUNK_BYTES);
    const chunk = free.subarray(0, read(free));
    free = free.subarray(chunk.length);
    return ended ? undefined : chunk;
  }

  function peek(count: number): Buffer {
    const parts = head.length > 0 ? [head] : [];
    for (let total = head.length; total < count; ) {
      const chunk = nextChunk();
      if (!chunk) break;
      total += chunk.length;
      checkSize(name, total);
      parts.push(chunk);
    }
    head = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    return head;
  }

  function* chunks(): Generator<Buffer> {
    if (head.length > 0) yield head;
    for (let chunk = nextChunk(); chunk; chunk = nextChunk()) yield chunk;
  }

  function readAll(): Buffer {
    if (size !== undefined && size > head.length) {
      // A file's size is known, so it can go straight into one buffer and is never held twice.
      checkSize(name, size);
      const whole = Buffer.allocUnsafe(size);
      let length = head.copy(whole);
      while (length < size && !ended) length += read(whole.subarray(length));
      head = whole.subarray(0, length);
    }
    return peek(Number.POSITIVE_INFINITY);
  }

  return { name, size, peek, chunks, readAll };
}

function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES) throw new TfwireError('input', `${name} is larger than the limit of 2 GiB`);
}
