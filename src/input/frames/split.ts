import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { MessageRecord, RecordSource } from '../records.ts';
import type { FrameFormat } from './format.ts';

/** Small enough for a batch to die young, however large the chunk. */
const MAX_BATCH_RECORDS = 2048;

/** Cuts a stream into records. It holds only bytes that have arrived, so a false length allocates nothing. */
export class FrameSplitter {
  #held: Buffer[] = [];
  #heldBytes = 0;
  /** The size of the unfinished frame, once its header has told. */
  #frameBytes = 0;
  #offset = 0;
  #number = 1;

  constructor(
    private readonly format: FrameFormat,
    private readonly source: RecordSource,
    private readonly onTrailers?: (text: string) => void,
  ) {}

  /** Yields the records that `chunk` completes. Records before a damaged one are yielded before the error. */
  *push(chunk: Buffer): Generator<MessageRecord[]> {
    this.#held.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#frameBytes) return;
    const bytes = this.#held.length === 1 ? chunk : Buffer.concat(this.#held, this.#heldBytes);
    this.#held = [];

    for (let rest = bytes; ; ) {
      const batch: MessageRecord[] = [];
      const before = this.#offset;
      let trailers: string | undefined;
      let failure: unknown;
      try {
        trailers = this.#cut(rest, batch);
      } catch (error) {
        failure = error instanceof TfwireError ? error.at(this.#place()) : error;
      }
      if (batch.length > 0) yield batch;
      if (failure) throw failure;
      if (trailers !== undefined) this.onTrailers?.(trailers);
      if (this.#offset === before) {
        this.#held = rest.length > 0 ? [rest] : [];
        this.#heldBytes = rest.length;
        return;
      }
      rest = rest.subarray(this.#offset - before);
    }
  }

  /** Call at the end of input. Throws if that is in the middle of a frame. */
  end(): void {
    if (this.#heldBytes === 0) return;
    const came = plural(this.#heldBytes, 'byte');
    const wanted = this.#frameBytes > 0 ? `frame of ${plural(this.#frameBytes, 'byte')}` : 'header';
    const isNewline = this.#heldBytes <= 2 && /^\r?\n$/.test(Buffer.concat(this.#held).toString());
    throw new TfwireError('input', `the input ends ${came} into a ${this.format.title} ${wanted}`, {
      hint: isNewline
        ? 'that is a stray newline, as echo or an editor adds'
        : 'the stream was cut short, is still being written, or has another framing',
    }).at(this.#place());
  }

  /** Adds whole frames to `batch`. Stops early at trailers, which it returns, and after a decompressed frame. */
  #cut(bytes: Buffer, batch: MessageRecord[]): string | undefined {
    const { format, source } = this;
    for (let at = 0; batch.length < MAX_BATCH_RECORDS; ) {
      this.#frameBytes = 0;
      const headerBytes = format.headerBytes(bytes, at);
      if (headerBytes === 0) break;
      const end = at + headerBytes + format.payloadBytes(bytes, at);
      this.#frameBytes = end + format.footerBytes - at;
      if (at + this.#frameBytes > bytes.length) break;

      const payload = format.open(bytes, at, at + headerBytes, end);
      const offset = this.#offset;
      this.#offset += this.#frameBytes;
      if (typeof payload === 'string') return payload;
      const isStored = !format.isCompressed?.(bytes, at);
      const payloadOffset = isStored ? offset + headerBytes : undefined;
      batch.push({ bytes: payload, source, number: this.#number++, offset, payloadOffset });
      if (!isStored) break;
      at += this.#frameBytes;
    }
    return undefined;
  }

  #place(): string {
    return `record ${this.#number} at byte ${this.#offset}`;
  }
}

export type { MessageRecord };
