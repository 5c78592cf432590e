import type { ByteSource } from '../../base/bytes.ts';
import { messageOf, systemCode, TfwireError } from '../../base/error.ts';
import { MAX_INFLATED_BYTES } from '../../base/limits.ts';
import { formatBytes } from '../../base/text.ts';
import type { Compression } from './format.ts';
import { snap } from './snappy.ts';

export type { Compression };

/** Room for a gzip header with a long file name, and for the code tables of the first block. */
const MAX_HEAD_BYTES = 16 * 1024;
/** Data is decompressed this much at a time, which bounds the search for the damaged byte. */
const STEP_BYTES = 16 * 1024;
/** How many steps the spare decompressor stays behind. For most files it therefore never runs. */
const SPARE_LAG_STEPS = 1024;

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

/** The reverse of reading a whole compressed file, or one gRPC message. */
export function compress(bytes: Uint8Array, compression: Compression): Buffer {
  if (compression === 'snappy') return snap(bytes);
  return compression === 'gzip' ? zlib().gzipSync(bytes) : zlib().deflateSync(bytes);
}

/** `compress` for a stream. */
export async function* compressing(
  chunks: AsyncIterable<Uint8Array>,
  compression: Compression,
): AsyncGenerator<Buffer> {
  if (compression === 'snappy') for await (const chunk of chunks) yield snap(chunk);
  else {
    const { pipeline } = require('node:stream') as typeof import('node:stream');
    // A failure of `chunks` destroys the compressor, which then throws it here.
    yield* pipeline(chunks, compression === 'gzip' ? zlib().createGzip() : zlib().createDeflate(), () => {});
  }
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
 * Decompresses gzip or zlib as `chunks` arrive. Node drops the output of the step in which zlib fails, so a spare
 * decompressor follows behind, and at damage takes that step again one byte at a time.
 */
export async function* inflate(chunks: Iterable<Buffer>, compression: Compression): AsyncGenerator<Buffer> {
  const [main, spare] = [new Inflater(compression), new Inflater(compression)];
  const behind: Buffer[] = [];
  try {
    for (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += STEP_BYTES) {
        const step = chunk.subarray(at, at + STEP_BYTES);
        try {
          yield* main.feed(step);
        } catch (error) {
          for (const sound of behind) yield* spare.feed(sound, main.produced);
          for (const byte of step) yield* spare.feed(Buffer.of(byte), main.produced);
          throw error;
        }
        if (behind.push(step) > SPARE_LAG_STEPS) yield* spare.feed(behind.shift()!, main.produced);
      }
    }
    yield* main.feed(undefined);
  } finally {
    main.close();
    spare.close();
  }
}

/** Reading a chunk may block the process, so this gives all the output of one first, which a piped stream would not. */
class Inflater {
  produced = 0;
  readonly #stream = zlib().createUnzip({ chunkSize: 256 * 1024 });
  #given = 0;
  #failure: Error | undefined;
  #wake = () => {};

  constructor(private readonly compression: Compression) {
    this.#stream.on('readable', () => this.#wake());
    this.#stream.on('end', () => this.#wake());
    this.#stream.on('error', (error) => {
      this.#failure = error;
      this.#wake();
    });
  }

  /** The output for `data`, or for the end of the input, leaving out whatever lies before byte `from` of all output. */
  async *feed(data: Buffer | undefined, from = 0): AsyncGenerator<Buffer> {
    const stream = this.#stream;
    let isTaken = false;
    this.#given += data?.length ?? 0;
    if (!data) stream.end();
    else {
      stream.write(data, (error) => {
        isTaken = !error;
        this.#wake();
      });
    }
    for (;;) {
      const output: Buffer | null = stream.read();
      if (output) {
        const unwanted = Math.max(0, from - this.produced);
        this.produced += output.length;
        if (unwanted < output.length) yield output.subarray(unwanted);
      } else if (systemCode(this.#failure) === 'Z_BUF_ERROR') throw this.#damaged('is cut short');
      else if (this.#failure) throw this.#damaged(`is damaged: ${this.#failure.message}`);
      else if (isTaken || stream.readableEnded) break;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    const { bytesWritten } = stream;
    if (bytesWritten < this.#given) throw this.#damaged(`ends at byte ${bytesWritten}, but other bytes follow it`);
  }

  close(): void {
    this.#stream.destroy();
  }

  #damaged(reason: string): TfwireError {
    return new TfwireError('input', `the ${this.compression} data ${reason}`);
  }
}
