import type { ByteSource } from '../../base/byte-source.ts';
import { messageOf, systemCode, TfwireError } from '../../base/error.ts';
import { MAX_INFLATED_BYTES } from '../../base/limits.ts';
import { formatBytes } from '../../base/text.ts';

export type Compression = 'gzip' | 'zlib';

/** Room for a gzip header with a long file name, and for the code tables of the first block. */
const MAX_HEAD_BYTES = 16 * 1024;
/** A stream is kept, for `beforeDamage`, until this much has gone in or come out. */
const MAX_REPLAYED_BYTES = 16 * 2 ** 20;

// Required on use, so that plain input does not pay for zlib and the stream classes under it.
const zlib = () => require('node:zlib') as typeof import('node:zlib');

/** What the first bytes claim. A zlib header is only two bytes, and can be the start of a message by chance. */
export function claimedCompression(head: Buffer): Compression | undefined {
  if (head[0] === 0x1f && head[1] === 0x8b && head[2] === 8) return 'gzip';
  return head.length > 2 && (head[0]! & 0x8f) === 8 && head.readUInt16BE(0) % 31 === 0 ? 'zlib' : undefined;
}

/** At least the first `count` decompressed bytes, if there are that many and they are sound. */
export function inflatedHead(source: ByteSource, count: number): Buffer | undefined {
  let head: Buffer = Buffer.alloc(0);
  try {
    for (let size = 0; ; size = head.length) {
      // Small steps keep a stream that expands a thousandfold from costing anything here.
      head = source.peek(size + 1).subarray(0, size + 256);
      if (head.length === size || size > MAX_HEAD_BYTES) return zlib().unzipSync(head);
      const inflated = inflateOpening(head);
      if (inflated.length >= count) return inflated;
    }
  } catch {
    const inflated = beforeDamage(head);
    return inflated.length >= count ? inflated : undefined;
  }
}

function inflateOpening(opening: Buffer): Buffer {
  const { unzipSync, constants } = zlib();
  return unzipSync(opening, { finishFlush: constants.Z_SYNC_FLUSH });
}

/** Node drops the output of the step in which zlib fails, so this looks for the longest opening that does not fail. */
function beforeDamage(data: Buffer): Buffer {
  let inflated: Buffer = Buffer.alloc(0);
  for (let sound = 0, damaged = data.length; damaged - sound > 1; ) {
    const middle = (sound + damaged) >>> 1;
    try {
      inflated = inflateOpening(data.subarray(0, middle));
      sound = middle;
    } catch {
      damaged = middle;
    }
  }
  return inflated;
}

/** The reverse of reading a whole compressed file. */
export function compress(bytes: Uint8Array, compression: Compression): Buffer {
  return compression === 'gzip' ? zlib().gzipSync(bytes) : zlib().deflateSync(bytes);
}

/** One gRPC message under the `gzip` or `deflate` encoding. */
export function inflateFrame(payload: Buffer): Buffer {
  if (declaresTooMuch(payload)) throw expandsTooFar();
  try {
    return zlib().unzipSync(payload, { maxOutputLength: MAX_INFLATED_BYTES });
  } catch (error) {
    if (systemCode(error) === 'ERR_BUFFER_TOO_LARGE') throw expandsTooFar();
    throw new TfwireError('input', `it is marked as compressed, but does not decompress: ${messageOf(error)}`, {
      hint: 'the gzip and deflate encodings can be read',
    });
  }
}

/** A whole compressed file that holds one message. */
export async function inflateAll(file: Buffer, compression: Compression): Promise<Buffer> {
  // A file that was cut short can seem to declare any size. It is read to tell which, but nothing is kept.
  const parts: Buffer[] | undefined = declaresTooMuch(file) ? undefined : [];
  let total = 0;
  for await (const part of inflate([file], compression)) {
    total += part.length;
    if (total > MAX_INFLATED_BYTES) throw expandsTooFar();
    parts?.push(part);
  }
  if (!parts) throw expandsTooFar();
  return Buffer.concat(parts, total);
}

/** gzip ends with the size of its contents. */
function declaresTooMuch(data: Buffer): boolean {
  const isGzip = claimedCompression(data) === 'gzip' && data.length >= 18;
  return isGzip && data.readUInt32LE(data.length - 4) > MAX_INFLATED_BYTES;
}

export function expandsTooFar(): TfwireError {
  return new TfwireError('input', `it decompresses to more than the limit of ${formatBytes(MAX_INFLATED_BYTES)}`, {
    hint: 'a message that is not compressed may be up to 2 GiB',
  });
}

/**
 * Decompresses as `chunks` arrive. Reading a chunk may block the process, so this takes all the output of one
 * before it asks for the next, which a piped stream would not do.
 */
export async function* inflate(chunks: Iterable<Buffer>, compression: Compression): AsyncGenerator<Buffer> {
  const stream = zlib().createUnzip({ chunkSize: 256 * 1024 });
  let failure: Error | undefined;
  let ended = false;
  let given = 0;
  let produced = 0;
  let kept: Buffer[] | undefined = [];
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
      produced += output?.length ?? 0;
      if (Math.max(given, produced) > MAX_REPLAYED_BYTES) kept = undefined;
      if (output) yield output;
      else if (systemCode(failure) === 'Z_BUF_ERROR') throw damaged('is cut short');
      else if (failure) {
        if (kept) yield beforeDamage(Buffer.concat(kept)).subarray(produced);
        throw damaged(`is damaged: ${failure.message}`);
      } else if (ended || isDone()) return;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  }

  try {
    for (const chunk of chunks) {
      let taken = false;
      kept?.push(chunk);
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
