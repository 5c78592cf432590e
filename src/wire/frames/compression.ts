import { messageOf, systemCode, TfwireError } from '../../common/error.ts';
import { MAX_EXPANDED_BYTES } from '../../common/limits.ts';
import type { ByteSource } from './source.ts';

export type Compression = 'gzip' | 'zlib';

/** Room for a gzip header with a long file name, and for the code tables of the first block. */
const MAX_HEAD_BYTES = 16 * 1024;

// Required on use, so that plain input does not pay for zlib and the stream classes under it.
const zlib = () => require('node:zlib') as typeof import('node:zlib');

/** What the first bytes claim. A zlib header is only two bytes, and can be the start of a message by chance. */
export function claimedCompression(head: Buffer): Compression | undefined {
  if (head[0] === 0x1f && head[1] === 0x8b && head[2] === 8) return 'gzip';
  return head.length > 2 && (head[0]! & 0x8f) === 8 && head.readUInt16BE(0) % 31 === 0 ? 'zlib' : undefined;
}

/** At least the first `count` decompressed bytes, if there are that many and they are sound. */
export function inflatedHead(source: ByteSource, count: number): Buffer | undefined {
  const { unzipSync, constants } = zlib();
  try {
    for (let size = 0; ; ) {
      // Small steps keep a stream that expands a thousandfold from costing anything here.
      const head = source.peek(size + 1).subarray(0, size + 256);
      if (head.length === size || size > MAX_HEAD_BYTES) return unzipSync(head);
      const inflated = unzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH });
      if (inflated.length >= count) return inflated;
      size = head.length;
    }
  } catch {
    return undefined;
  }
}

/** One gRPC message under the `gzip` or `deflate` encoding. */
export function inflateFrame(payload: Buffer): Buffer {
  // gzip ends with the size of its contents, so an honest frame can be refused before any of it is expanded.
  const isGzip = claimedCompression(payload) === 'gzip' && payload.length >= 18;
  if (isGzip && payload.readUInt32LE(payload.length - 4) > MAX_EXPANDED_BYTES) throw expandsTooFar();
  try {
    return zlib().unzipSync(payload, { maxOutputLength: MAX_EXPANDED_BYTES });
  } catch (error) {
    if (systemCode(error) === 'ERR_BUFFER_TOO_LARGE') throw expandsTooFar();
    throw new TfwireError('input', `it is marked as compressed, but does not decompress: ${messageOf(error)}`, {
      hint: 'the gzip and deflate encodings can be read',
    });
  }
}

export function expandsTooFar(): TfwireError {
  return new TfwireError('input', 'it decompresses to more than the limit of 2 GiB');
}

/**
 * Decompresses as `chunks` arrive. Reading a chunk may block the process, so this takes all the output of one
 * before it asks for the next, which a piped stream would not do.
 */
export async function* inflate(chunks: Iterable<Buffer>, compression: Compression): AsyncGenerator<Buffer> {
  const stream = zlib().createUnzip({ chunkSize: 256 * 1024 });
  let failure: Error | undefined;
  let ended = false;
  let wake = () => {};
  stream.on('readable', () => wake());
  stream.on('end', () => {
    ended = true;
    wake();
  });
  stream.on('error', (error) => {
    failure = error;
    wake();
  });
  const damaged = (reason: string) => new TfwireError('input', `the ${compression} data ${reason}`);

  async function* drain(isDone: () => boolean): AsyncGenerator<Buffer> {
    for (;;) {
      const output: Buffer | null = stream.read();
      if (output) yield output;
      else if (systemCode(failure) === 'Z_BUF_ERROR') throw damaged('is cut short');
      else if (failure) throw damaged(`is damaged: ${failure.message}`);
      else if (ended || isDone()) return;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  }

  try {
    let given = 0;
    for (const chunk of chunks) {
      let taken = false;
      given += chunk.length;
      stream.write(chunk, (error) => {
        taken = !error;
        wake();
      });
      yield* drain(() => taken);
      if (stream.bytesWritten < given) throw damaged(`ends at byte ${stream.bytesWritten}, but other bytes follow it`);
    }
    stream.end();
    yield* drain(() => false);
  } finally {
    stream.destroy();
  }
}
