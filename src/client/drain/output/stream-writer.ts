import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileError, systemCode } from '../../../base/error.ts';
import { Out } from '../../../base/out.ts';
import type { DrainedItem, ItemWriter } from '../delivery.ts';
import type { Destination } from './destination.ts';

/** Writes one item. Bytes given to `out.write` may be used after the call, so they must stay unchanged. */
export type ItemEncoder = (item: DrainedItem, out: Out) => void;

/** The reader of a pipe has closed it. What the pipe still held is lost. */
export class ReaderGone extends Error {}

/** Items are formatted this many bytes ahead of the writing. */
const CHUNK_BYTES = 60 * 1024;

/** Signals and the spinner get a turn this often while a long batch is being formatted. */
const TURN_MS = 25;

/** Formatted items, and where each ends. `failure` is why the item after them could not be formatted. */
interface Chunk {
  readonly bytes: Uint8Array;
  readonly ends: readonly number[];
  readonly failure: unknown;
}

/** Formats items a chunk at a time. The writers of one drain share it, since they write one after another. */
export class ChunkBuffer {
  private parts: Uint8Array[] = [];
  private flushed = 0;
  private readonly out: Out = new Out({ write: (data) => this.keep(data) });

  /** Formats `items` from `start` on, until the chunk is full. Its bytes last until the next call. */
  fill(items: readonly DrainedItem[], start: number, encode: ItemEncoder): Chunk {
    const { out } = this;
    const ends: number[] = [];
    let failure: unknown;
    try {
      for (let index = start; index < items.length && this.flushed + out.pos < CHUNK_BYTES; index++) {
        encode(items[index]!, out);
        ends.push(this.flushed + out.pos);
      }
    } catch (error) {
      failure = error;
    }
    const { parts } = this;
    if (out.pos > 0) parts.push(out.bytes.subarray(0, out.pos));
    this.parts = [];
    this.flushed = 0;
    out.pos = 0;
    return { bytes: parts.length === 1 ? parts[0]! : Buffer.concat(parts), ends, failure };
  }

  private keep(data: Uint8Array | string): void {
    const part = typeof data !== 'string' && data.buffer !== this.out.bytes.buffer ? data : Buffer.from(data);
    this.parts.push(part);
    this.flushed += part.length;
  }
}

/** Writes items one after another to a file or a pipe, and reports only those that have left whole. */
export class StreamWriter implements ItemWriter {
  private written = 0;

  constructor(
    private readonly destination: Destination,
    private readonly encode: ItemEncoder,
    private readonly buffer: ChunkBuffer,
  ) {}

  async write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    await this.destination.begin?.();
    this.written = 0;
    let turnAt = performance.now() + TURN_MS;
    try {
      while (this.written < items.length && !signal.aborted) {
        const chunk = this.buffer.fill(items, this.written, this.encode);
        await this.writeChunk(chunk, signal);
        if (chunk.failure) throw chunk.failure;
        if (performance.now() > turnAt) turnAt = await nextTurn(performance.now() + TURN_MS);
      }
    } finally {
      await this.destination.commit?.();
      onWritten(this.written);
    }
  }

  close(): void {
    this.destination.close?.();
  }

  /** Each write is of whole items, and of no more than the destination takes at once unless one item is larger. */
  private async writeChunk({ bytes, ends }: Chunk, signal: AbortSignal): Promise<void> {
    const { destination } = this;
    for (let done = 0; done < ends.length && !signal.aborted; ) {
      const start = ends[done - 1] ?? 0;
      let last = done;
      while (last + 1 < ends.length && ends[last + 1]! - start <= destination.groupBytes) last++;
      const result = await destination.write(bytes.subarray(start, ends[last]), signal);
      const reached = start + result.bytes;
      for (; done <= last && ends[done]! <= reached; done++) this.written++;
      const leftOver = reached - (ends[done - 1] ?? 0);
      if (leftOver > 0) destination.takeBack?.(leftOver);
      if (!result.error) continue;
      const isClosed = ['EPIPE', 'ECONNRESET'].includes(systemCode(result.error) ?? '');
      throw isClosed ? new ReaderGone(destination.name) : fileError('write', destination.name, result.error);
    }
  }
}
