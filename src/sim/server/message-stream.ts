import type { ServerDuplexStream } from '@grpc/grpc-js';
import { freeBuffer } from '../../base/bytes.ts';
import type { Serialized } from '../../rpc/serialize.ts';
import type { RpcError } from '../../rpc/status.ts';

/** Responses that may be waiting for a slow reader before the handler waits too. */
const UNSENT_BYTES = 2 * 1024 * 1024;
const BYTES_PER_MESSAGE = 4096;

/**
 * Both ends of a streaming call. The stream's own tools will not do: its back-pressure counts 16 messages, which may be
 * gigabytes, and its iterator destroys it on an error, dropping the responses and the status that are still to go.
 */
export class MessageStream {
  private unsent = 0;
  private finished = false;
  private wakeReader: (() => void) | undefined;
  private wakeWriter: (() => void) | undefined;

  constructor(private readonly stream: ServerDuplexStream<Buffer, Buffer>) {
    stream.on('readable', () => this.wakeReader?.());
    stream.on('end', () => this.wakeReader?.());
  }

  /** The next request, or null once the caller has sent its last or the call has finished. */
  async receive(): Promise<Buffer | null> {
    while (!this.finished && !this.stream.readableEnded) {
      const bytes: Buffer | null = this.stream.read();
      if (bytes) return bytes;
      await new Promise<void>((resolve) => {
        this.wakeReader = resolve;
      });
    }
    return null;
  }

  /** Returns a promise when the next response should wait for it. */
  send(bytes: Serialized): Promise<void> | undefined {
    const cost = bytes.length + BYTES_PER_MESSAGE;
    this.unsent += cost;
    this.stream.write(bytes, () => {
      this.unsent -= cost;
      // A write also ends when its stream is cancelled, with the socket perhaps still reading the frame.
      setImmediate(() => bytes.frame && !this.finished && freeBuffer(bytes.frame));
      if (this.unsent <= UNSENT_BYTES) this.wakeWriter?.();
    });
    if (this.unsent <= UNSENT_BYTES) return undefined;
    return new Promise((resolve) => {
      this.wakeWriter = resolve;
    });
  }

  /** The status follows what has been sent. An error event is how grpc-js takes one. */
  finish(error: RpcError | undefined): void {
    this.finished = true;
    if (error) this.stream.emit('error', error);
    else this.stream.end();
    this.wakeReader?.();
    this.wakeWriter?.();
  }
}
