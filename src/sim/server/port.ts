import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { messageOf, systemCode, TfwireError } from '../../base/error.ts';

const LOOPBACK = '127.0.0.1';

/** A loopback port that can close and open again under the same number. */
export class Port {
  private accept: ((socket: Socket) => void) | undefined;
  private readonly listener = createServer((socket) => (this.accept ? this.accept(socket) : socket.destroy()));
  private latest: Promise<void> = Promise.resolve();

  /** With 0, the first `open` takes any free port. */
  constructor(
    public number: number,
    private readonly host = LOOPBACK,
  ) {
    // A failed accept, as when descriptors run out, costs one caller its connection and no more.
    this.listener.on('error', () => {});
  }

  get address(): string {
    return `${this.host}:${this.number}`;
  }

  open(accept: (socket: Socket) => void): Promise<void> {
    this.accept = accept;
    return this.settle();
  }

  /** Leaves the connections that were accepted alone. */
  close(): Promise<void> {
    this.accept = undefined;
    return this.settle();
  }

  /** Changes run in turn and each applies the latest request, so a close and then an open never frees the port. */
  private settle(): Promise<void> {
    const change = async () => {
      if (this.accept && !this.listener.listening) await this.listen();
      else if (!this.accept && this.listener.listening) this.listener.close();
    };
    this.latest = this.latest.then(change, change);
    return this.latest;
  }

  private async listen(): Promise<void> {
    try {
      await once(this.listener.listen(this.number, this.host), 'listening');
    } catch (cause) {
      const reason = systemCode(cause) === 'EADDRINUSE' ? 'the port is in use' : messageOf(cause);
      throw new TfwireError('usage', `cannot listen on ${this.address}: ${reason}`, {
        hint: this.number === 0 ? 'try fewer --workers' : 'choose another --port, or --port 0 for any free ports',
        cause,
      });
    }
    this.number = (this.listener.address() as AddressInfo).port;
  }
}
