import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { MessageRecord, RecordSource } from '../records.ts';
import type { FrameFormat } from './format.ts';

/** Small enough for a batch to die young, however large the chunk. */
const MAX_BATCH_RECORDS = 512;

export interface SplitHooks {
  readonly onTrailers?: ((text: string) => void) | undefined;
  /** If given, and the format can find its next frame, damage is reported here and passed over. */
  readonly onDamage?: ((report: string) => void) | undefined;
}

/** Cuts a stream into records. It holds only bytes that have arrived, so a false length allocates nothing. */
export class FrameSplitter {
  #held: Buffer[] = [];
  #heldBytes = 0;
  /** The size of the unfinished frame, once its header has told. */
  #frameBytes = 0;
  #offset = 0;
  #number = 1;
  #hasEnded = false;
  /** The damage that is being passed over, and where it began. */
  #skipping: { reason: string; from: number } | undefined;

  constructor(
    private readonly format: FrameFormat,
    private readonly source: RecordSource,
    private readonly hooks: SplitHooks = {},
  ) {}

  /** Yields the records that `chunk` completes. Records before a damaged one are yielded before the error. */
  *push(chunk: Buffer): Generator<MessageRecord[]> {
    this.#held.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#frameBytes) return;
    let rest = this.#held.length === 1 ? chunk : Buffer.concat(this.#held, this.#heldBytes);
    this.#held = [];

    for (let before = -1; before !== this.#offset; rest = rest.subarray(this.#offset - before)) {
      before = this.#offset;
      if (this.#skipping && !this.#skipToHeader(rest)) continue;
      const batch: MessageRecord[] = [];
      let trailers: string | undefined;
      let failure: unknown;
      try {
        trailers = this.#cut(rest.subarray(this.#offset - before), batch);
      } catch (error) {
        failure = error;
      }
      if (batch.length > 0) yield batch;
      if (failure) this.#fail(failure, rest.subarray(this.#offset - before));
      if (trailers !== undefined) this.hooks.onTrailers?.(trailers);
    }
    this.#held = rest.length > 0 ? [rest] : [];
    this.#heldBytes = rest.length;
  }

  /** Call at the end of input. It is damage if that is in the middle of a frame, though whole ones may lie inside. */
  *end(): Generator<MessageRecord[]> {
    this.#hasEnded = true;
    yield* this.push(Buffer.alloc(0));
    while (this.#heldBytes > 0 && !this.#skipping) {
      const rest = Buffer.concat(this.#held);
      const before = this.#offset;
      this.#fail(this.#cutShort(rest), rest);
      [this.#held, this.#heldBytes] = [[], 0];
      yield* this.push(rest.subarray(this.#offset - before));
    }
    this.#offset += this.#heldBytes;
    if (this.#skipping) this.#reportSkipped('the end');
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
      const frameCompression = format.compressionOf?.(bytes, at);
      const payloadOffset = frameCompression ? undefined : offset + headerBytes;
      batch.push({ bytes: payload, source, number: this.#number++, offset, payloadOffset, frameCompression });
      if (frameCompression) break;
      at += this.#frameBytes;
    }
    return undefined;
  }

  /** Throws the error for the frame that opens `rest`, or starts to pass over that frame once the next has come. */
  #fail(failure: unknown, rest: Buffer): void {
    if (!(failure instanceof TfwireError)) throw failure;
    const error = failure.at(`${this.format.unit ?? 'record'} ${this.#number} at byte ${this.#offset}`);
    const { isHeader } = this.format;
    if (!isHeader || !this.hooks.onDamage) throw error;
    // The declared length is believed only if it leads to the next frame: bytes may have been lost or added.
    const length = this.#frameBytes;
    if (length > 0 && !this.#hasEnded && this.format.headerBytes(rest, length) === 0) return;
    this.#skipping = { reason: error.message, from: this.#offset };
    this.#offset += length > 0 && (length === rest.length || isHeader(rest, length)) ? length : 1;
    this.#frameBytes = 0;
    this.#number++;
  }

  /** False if `bytes` run out first, in which case the last few, which may open a header, are kept. */
  #skipToHeader(bytes: Buffer): boolean {
    const { format } = this;
    let at = 0;
    while (format.headerBytes(bytes, at) > 0 && !format.isHeader!(bytes, at)) at++;
    this.#offset += at;
    if (format.headerBytes(bytes, at) === 0) return false;
    this.#reportSkipped(`byte ${this.#offset}`);
    return true;
  }

  #reportSkipped(until: string): void {
    const { reason, from } = this.#skipping!;
    this.#skipping = undefined;
    this.hooks.onDamage!(`${reason}; skipped ${plural(this.#offset - from, 'byte')}, up to ${until}`);
  }

  #cutShort(rest: Buffer): TfwireError {
    const wanted = this.#frameBytes > 0 ? `frame of ${plural(this.#frameBytes, 'byte')}` : 'header';
    const isNewline = rest.length <= 2 && /^\r?\n$/.test(rest.toString());
    const reason = `the input ends ${plural(rest.length, 'byte')} into a ${this.format.title} ${wanted}`;
    return new TfwireError('input', reason, {
      hint: isNewline
        ? 'that is a stray newline, as echo or an editor adds'
        : 'the stream was cut short, is still being written, or has another framing',
    });
  }
}
