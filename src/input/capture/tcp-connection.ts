// Puts one TCP connection's segments back in the order they were sent, each byte once.
import { type CaptureListener, otherSide, type Side } from './events.ts';
import { Http2Connection } from './http2.ts';
import { MAX_WAITING_SEGMENTS } from './limits.ts';
import { ACK, FIN, RST, type Segment, SYN, sourceOf } from './packet.ts';

/** How far a capture is expected to move a packet: both this many packets and this long. */
export const REORDER_PACKETS = 256;
const REORDER_MS = 1000;

/** What one side of a connection has sent. */
export class Flow {
  /** The next byte to deliver. Undefined until it is known where the flow begins. */
  next: number | undefined;
  /** Where its SYN said that it begins. */
  first: number | undefined;
  /** How far the other side says that it has received. */
  acknowledged: number | undefined;
  packets = 0;
  isFinished = false;
  /** In order of sequence number. */
  readonly waiting: Segment[] = [];
}

/**
 * A segment waits for the bytes before it, and also for the other side's bytes that it acknowledges. That keeps a
 * response from being delivered before its request.
 */
export class Connection {
  readonly flows = [new Flow(), new Flow()] as const;
  waitingBytes = 0;
  isClosed = false;
  private readonly http2: Http2Connection;
  /** Set once it has stopped waiting to learn where its flows begin. */
  private hasBegun = false;
  private firstSeenMs: number | undefined;
  private stalledAtMs = 0;
  private closing: { readonly by: Side; readonly timeMs: number } | undefined;

  constructor(
    readonly routes: readonly [string, string],
    private readonly listener: CaptureListener,
  ) {
    this.http2 = new Http2Connection([sourceOf(routes[0]), sourceOf(routes[1])], listener);
  }

  get waitingCount(): number {
    return this.flows[0].waiting.length + this.flows[1].waiting.length;
  }

  add(side: Side, segment: Segment): void {
    const { flags, seq, ack, length, timeMs } = segment;
    const flow = this.flows[side];
    const other = this.flows[otherSide(side)];
    flow.packets++;
    this.firstSeenMs ??= timeMs;
    const isOverdue = flow.packets >= REORDER_PACKETS || timeMs - this.firstSeenMs > REORDER_MS;
    this.http2.peers.isOneWay = other.packets === 0 && isOverdue;
    if (flags & ACK && !isBefore(ack, other.acknowledged ?? ack)) other.acknowledged = ack;
    if (flags & RST) this.closing ??= { by: side, timeMs };
    if (flags & SYN && flow.next === undefined) {
      flow.first = flow.next = seq;
      if (!(flags & ACK)) this.http2.openedBy(side);
    }
    if (!(flags & RST) && (length > 0 || flags & FIN)) {
      if (this.hasBegun) flow.next ??= seq;
      if (this.http2.isIgnored) this.noteFinish(side, segment);
      else if (flow.waiting.length === 0 && this.isDue(side, segment)) this.deliver(side, segment);
      else this.hold(flow, segment);
    }
    this.deliverWaiting();
    if (this.waitingCount > MAX_WAITING_SEGMENTS) this.skipAhead();
    if (flow.isFinished && other.isFinished) this.close();
  }

  /** Gives up on bytes that their receiver has acknowledged and that the capture still lacks after a while. */
  skipStale(nowMs: number): void {
    const isMissed = ({ next, acknowledged }: Flow) => next !== undefined && isBefore(next, acknowledged ?? next);
    if (!this.hasBegun) this.begin();
    while (this.waitingCount > 0 && nowMs - this.stalledAtMs > REORDER_MS && this.flows.some(isMissed))
      this.skipAhead();
  }

  /** Ends the wait at the head of the line, whatever it is for. */
  skipAhead(): void {
    if (!this.hasBegun) {
      this.begin();
      return;
    }
    const heads = this.flows.map(({ waiting }) => waiting[0]);
    if (!heads[0] && !heads[1]) return;
    // Of two heads, the one that the other acknowledges was sent first.
    const side = !heads[1] || (heads[0] && isBefore(heads[0].seq, heads[1].ack)) ? 0 : 1;
    const head = heads[side]!;
    const facing = heads[otherSide(side)];
    this.listener.timeMs = head.timeMs;
    this.skipTo(side, head.seq);
    if (head.flags & ACK)
      this.skipTo(otherSide(side), facing && isBefore(facing.seq, head.ack) ? facing.seq : head.ack);
    this.deliverHead(side);
    this.deliverWaiting();
  }

  close(): void {
    if (this.isClosed) return;
    this.http2.peers.isOneWay = this.flows.some(({ packets }) => packets === 0);
    while (this.waitingCount > 0) this.skipAhead();
    this.isClosed = true;
    for (const side of [0, 1] as const) {
      const { acknowledged, isFinished } = this.flows[side];
      // The last acknowledgement may be of a FIN that was not captured.
      if (acknowledged !== undefined && !isFinished) this.skipTo(side, (acknowledged - 1) | 0);
    }
    if (this.closing) this.listener.timeMs = this.closing.timeMs;
    this.http2.end(this.closing?.by);
  }

  /** With no SYN to go by, a flow begins at the earliest of its first segments. */
  private begin(): void {
    this.hasBegun = true;

    for (const flow of this.flows) flow.next ??= flow.waiting[0]?.seq;
    this.deliverWaiting();
  }

  private isDue(side: Side, { seq, ack, flags }: Segment): boolean {
    const { next } = this.flows[side];
    const facing = this.flows[otherSide(side)].next;
    if (next === undefined || isBefore(next, seq)) return false;
    return !(flags & ACK) || (facing === undefined ? this.hasBegun : !isBefore(facing, ack));
  }

  private hold({ waiting, next }: Flow, segment: Segment): void {
    if (next !== undefined && isBefore(endOf(segment), next + 1)) return;
    let at = waiting.length;
    for (let low = 0; low < at; ) {
      const middle = (low + at) >>> 1;
      if (isBefore(segment.seq, waiting[middle]!.seq)) at = middle;
      else low = middle + 1;
    }
    const before = waiting[at - 1];
    if (before?.seq === segment.seq && endOf(before) === endOf(segment)) return;
    if (this.waitingCount === 0) this.stalledAtMs = segment.timeMs;
    // A view would keep the whole chunk of input in memory.
    segment.data = Buffer.from(segment.data);
    waiting.splice(at, 0, segment);
    this.waitingBytes += segment.data.length;
  }

  private deliverWaiting(): void {
    const isHeadDue = (side: Side) =>
      this.flows[side].waiting.length > 0 && this.isDue(side, this.flows[side].waiting[0]!);
    while (this.waitingCount > 0) {
      if (isHeadDue(0)) this.deliverHead(0);
      else if (isHeadDue(1)) this.deliverHead(1);
      else return;
    }
  }

  private deliverHead(side: Side): void {
    const segment = this.flows[side].waiting.shift()!;
    this.waitingBytes -= segment.data.length;
    this.stalledAtMs = segment.timeMs;
    this.deliver(side, segment);
  }

  private deliver(side: Side, segment: Segment): void {
    const flow = this.flows[side];
    const { seq, data, length } = segment;
    const repeated = (flow.next! - seq) | 0;
    if (!isBefore(flow.next!, endOf(segment))) return;
    flow.next = endOf(segment);
    this.listener.timeMs = segment.timeMs;
    if (repeated < data.length) this.http2.push(side, repeated > 0 ? data.subarray(repeated) : data);
    const uncaptured = length - Math.max(repeated, data.length);
    if (uncaptured > 0) this.http2.lose(side, uncaptured, 'cut by the snap length');
    this.noteFinish(side, segment);
  }

  private noteFinish(side: Side, { flags, timeMs }: Segment): void {
    if (!(flags & FIN)) return;
    this.flows[side].isFinished = true;
    this.http2.closedBy(side);
    this.closing ??= { by: side, timeMs };
  }

  private skipTo(side: Side, seq: number): void {
    const flow = this.flows[side];
    if (flow.next === undefined || !isBefore(flow.next, seq)) return;
    this.http2.lose(side, (seq - flow.next) | 0, 'cut by a gap');
    flow.next = seq;
  }
}

/** Sequence numbers wrap at 32 bits. */
function isBefore(a: number, b: number): boolean {
  return ((a - b) | 0) < 0;
}

/** A FIN takes a sequence number too. */
function endOf({ seq, length, flags }: Segment): number {
  return (seq + length + (flags & FIN)) | 0;
}
