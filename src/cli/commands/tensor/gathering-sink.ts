import type { Sink } from '../../../common/sink.ts';

const CAPACITY = 64 * 1024;

/** Joins small writes, so that a stream of small tensors does not cost a system call each. */
export class GatheringSink implements Sink {
  private readonly buffer = Buffer.allocUnsafe(CAPACITY);
  private length = 0;

  constructor(private readonly sink: Sink) {}

  write(data: Uint8Array | string): void {
    const bytes = typeof data === 'string' ? Buffer.from(data) : data;
    if (this.length + bytes.length > CAPACITY) this.flush();
    if (bytes.length > CAPACITY) this.sink.write(bytes);
    else {
      this.buffer.set(bytes, this.length);
      this.length += bytes.length;
    }
  }

  flush(): void {
    const { length } = this;
    this.length = 0;
    if (length > 0) this.sink.write(this.buffer.subarray(0, length));
  }
}
