// Sorts segments into their connections, and keeps what they hold within the limits.
import { BoundedMap } from '../../base/bounded-map.ts';
import { type CaptureListener, otherSide, type Side } from './events.ts';
import { MAX_OPEN_CONNECTIONS, MAX_WAITING_BYTES, tooMany } from './limits.ts';
import { FIN, RST, reversed, type Segment, SYN } from './packet.ts';
import { Connection, type Flow, REORDER_PACKETS } from './tcp-connection.ts';

interface Route {
  readonly connection: Connection;
  readonly side: Side;
}

export class TcpConnections {
  private readonly open = new Map<string, Route>();
  /** Repeated packets arrive after a connection has closed, and must not open it again. */
  private readonly closed = new BoundedMap<string, Pick<Flow, 'first' | 'next'>>(MAX_OPEN_CONNECTIONS);
  /** Connections that have segments waiting, with the packet since which they have. */
  private readonly stalled = new Map<Connection, number>();
  /** Connections that one side has cut off, with the packet at which to stop expecting their last segments. */
  private readonly closeAt = new Map<Connection, number>();
  private packets = 0;
  private waitingBytes = 0;
  private timeMs = 0;

  constructor(private readonly listener: CaptureListener) {}

  add(segment: Segment): void {
    this.packets++;
    this.timeMs = segment.timeMs;
    this.listener.startMs ??= segment.timeMs;
    const route = this.routeOf(segment);
    if (route) {
      const { connection, side } = route;
      this.change(connection, () => connection.add(side, segment));
      const isCutOff = segment.flags & RST || (segment.flags & FIN && connection.flows[otherSide(side)].packets === 0);
      if (isCutOff && !connection.isClosed && !this.closeAt.has(connection)) {
        this.closeAt.set(connection, this.packets + REORDER_PACKETS);
      }
    }
    while (this.waitingBytes > MAX_WAITING_BYTES) {
      const [longest] = this.stalled.keys();
      this.change(longest!, () => longest!.skipAhead());
    }
    if (this.packets % REORDER_PACKETS === 0) this.stopWaiting(this.packets);
  }

  /** Ends the waits that have lasted too long. A live capture that has gone quiet cannot count on more packets. */
  stopWaiting(packets = Number.POSITIVE_INFINITY): void {
    for (const [connection, since] of this.stalled) {
      if (since + REORDER_PACKETS <= packets) this.change(connection, () => connection.skipStale(this.timeMs));
    }
    for (const [connection, until] of this.closeAt) {
      if (until <= packets) this.change(connection, () => connection.close());
    }
  }

  end(): void {
    for (const { connection } of this.open.values()) this.change(connection, () => connection.close());
  }

  /** Keeps the totals and the tables in step with whatever `action` does to a connection. */
  private change(connection: Connection, action: () => void): void {
    const before = connection.waitingBytes;
    action();
    this.waitingBytes += connection.waitingBytes - before;
    if (connection.waitingCount === 0) this.stalled.delete(connection);
    else if (!this.stalled.has(connection)) this.stalled.set(connection, this.packets);
    if (!connection.isClosed) return;
    this.closeAt.delete(connection);
    for (const [side, route] of connection.routes.entries()) {
      const { first, next } = connection.flows[side]!;
      this.open.delete(route);
      this.closed.set(route, { first, next });
    }
  }

  private routeOf({ route, flags, seq, length }: Segment): Route | undefined {
    const known = this.open.get(route);
    if (known) {
      const { connection, side } = known;
      const { first, next } = connection.flows[side];
      // A SYN of its own may come late. Any other means that the ports are being used again.
      const isOwn = first === undefined ? next === undefined || isNear(seq, next) : first === seq;
      if (!(flags & SYN) || isOwn) return known;
      this.change(connection, () => connection.close());
    } else {
      if (length === 0 && !(flags & (SYN | FIN))) return undefined;
      const old = this.closed.get(route);
      if (old && (flags & SYN ? old.first === seq : old.next === undefined || isNear(seq, old.next))) return undefined;
    }
    if (this.open.size >= 2 * MAX_OPEN_CONNECTIONS) throw tooMany('connections', MAX_OPEN_CONNECTIONS);
    const connection = new Connection([route, reversed(route)], this.listener);
    this.open.set(connection.routes[1], { connection, side: 1 });
    this.open.set(route, { connection, side: 0 });
    return this.open.get(route);
  }
}

/** Whether two sequence numbers are close enough to be from one connection. */
function isNear(a: number, b: number): boolean {
  return Math.abs((a - b) | 0) < 2 ** 26;
}
