import { TfwireError } from '../../base/error.ts';
import { formatBytes, formatCount, plural } from '../../base/text.ts';

export interface BlockFormat {
  /** The size of the whole block whose header is at `at`. Throws if it is no such header. */
  sizeAt(bytes: Buffer, at: number): number;
  take(bytes: Buffer, at: number, end: number): void;
}

/**
 * Cuts a file into blocks that each state their size, as it arrives. Unlike FrameSplitter it makes no object for a
 * block, and takes each before it reads the next header, since a pcapng block can change how later ones are read.
 */
export class Blocks {
  private held: Buffer[] = [];
  private heldBytes = 0;
  private wantedBytes = 0;
  private offset = 0;

  constructor(
    private readonly noun: string,
    private readonly headerBytes: number,
    private readonly maxBytes: number,
    private readonly format: BlockFormat,
  ) {}

  push(chunk: Buffer): void {
    this.held.push(chunk);
    this.heldBytes += chunk.length;
    if (this.heldBytes < this.wantedBytes) return;
    const bytes = this.held.length === 1 ? chunk : Buffer.concat(this.held, this.heldBytes);
    let at = 0;
    try {
      for (; ; at += this.wantedBytes) {
        this.wantedBytes = bytes.length - at < this.headerBytes ? this.headerBytes : this.checkedSize(bytes, at);
        if (at + this.wantedBytes > bytes.length) break;
        this.format.take(bytes, at, at + this.wantedBytes);
      }
    } catch (error) {
      throw error instanceof TfwireError && error.kind === 'input' ? error.at(this.place(at)) : error;
    }
    this.offset += at;
    this.heldBytes = bytes.length - at;
    this.held = this.heldBytes > 0 ? [bytes.subarray(at)] : [];
  }

  /** Call at the end of input. Throws if that is in the middle of a block. */
  checkWhole(): void {
    if (this.heldBytes === 0) return;
    throw new TfwireError('input', `${this.place(0)}: the input ends ${plural(this.heldBytes, 'byte')} into it`, {
      hint: 'the file was cut short, or is still being written',
    });
  }

  private checkedSize(bytes: Buffer, at: number): number {
    const size = this.format.sizeAt(bytes, at);
    if (size >= this.headerBytes && size <= this.maxBytes) return size;
    const why = size > this.maxBytes ? `past the limit of ${formatBytes(this.maxBytes)}` : 'too few to hold its header';
    throw new TfwireError('input', `it declares ${formatCount(size)} bytes, ${why}`, { hint: 'the file is damaged' });
  }

  private place(at: number): string {
    return `the ${this.noun} at byte ${this.offset + at}`;
  }
}
