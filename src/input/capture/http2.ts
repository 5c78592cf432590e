// Follows the streams of one HTTP/2 connection, and reports those that carry gRPC.
import { plural } from '../../base/text.ts';
import type { CaptureListener, Endpoints, Loss, Side, StreamListener } from './events.ts';
import { otherSide } from './events.ts';
import {
  END_HEADERS,
  END_STREAM,
  FrameReader,
  FrameType,
  type Hole,
  type Http2Frame,
  PADDED,
  PRIORITY,
} from './frames.ts';
import type { GrpcHeaders } from './grpc-headers.ts';
import { MessageAssembler } from './grpc-messages.ts';
import { HeaderDecoder } from './hpack.ts';
import { MAX_HEADER_BYTES } from './limits.ts';

const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
const MAX_STREAMS_AFTER_GAP = 64;

interface Stream {
  readonly listener: StreamListener;
  readonly messages: readonly [MessageAssembler, MessageAssembler];
}

/** What one side has sent. */
interface Sender {
  readonly frames: FrameReader;
  readonly headers: HeaderDecoder;
  /** How much of the client's preface it has sent, or undefined once it is past where that would be. */
  prefaceBytes: number | undefined;
  /** A header block that CONTINUATION frames have yet to finish. */
  block: { readonly first: Http2Frame; readonly parts: Buffer[]; bytes: number } | undefined;
}

/** A set of stream ids, in which each takes the place of the one 1,024 streams before it. A client's ids are odd. */
class RecentStreams {
  private readonly ids = new Int32Array(1024);

  has(id: number): boolean {
    return this.ids[(id >> 1) & 1023] === id;
  }

  add(id: number): void {
    this.ids[(id >> 1) & 1023] = id;
  }

  delete(id: number): void {
    this.ids[(id >> 1) & 1023] = 0;
  }
}

export class Http2Connection {
  readonly peers: Endpoints;
  /** Set once it is known not to be plain HTTP/2. */
  isIgnored = false;
  hasFrames = false;
  private readonly senders: readonly [Sender, Sender];
  private readonly streams = new Map<number, Stream>();
  /** Frames that were already on their way arrive after a stream has ended. */
  private readonly ended = new RecentStreams();
  /** Known from a SYN. This side must open with the preface. */
  private opener: Side | undefined;
  private hasData = false;
  private firstToClose: Side | undefined;
  /** A gap is worth reporting only if the connection turns out to be HTTP/2. */
  private earlyGap: string | undefined;

  constructor(
    addresses: Endpoints['addresses'],
    private readonly listener: CaptureListener,
  ) {
    this.peers = { addresses, client: undefined, isOneWay: false };
    this.senders = [this.newSender(0), this.newSender(1)];
  }

  openedBy(side: Side): void {
    this.peers.client = this.opener = side;
  }

  /** This side has sent its last byte. */
  closedBy(side: Side): void {
    this.firstToClose ??= side;
  }

  push(side: Side, bytes: Buffer): void {
    if (this.isIgnored) return;
    this.hasData = true;
    if (!this.hasFrames && opensTlsRecord(bytes)) {
      this.isIgnored = true;
      this.listener.encrypted(this.name);
      return;
    }
    const sender = this.senders[side];
    sender.frames.push(sender.prefaceBytes === undefined ? bytes : this.afterPreface(side, bytes));
  }

  lose(side: Side, length: number, loss: Loss): void {
    if (this.isIgnored) return;
    const [from, to] = side === 0 ? this.peers.addresses : this.peers.addresses.toReversed();
    if (loss === 'cut by a gap') {
      const gap = `a gap: ${plural(length, 'byte')} from ${from} to ${to} ${length === 1 ? 'is' : 'are'} not in the capture`;
      if (this.hasFrames) this.listener.problem(gap);
      else this.earlyGap ??= gap;
    } else this.listener.problem(`the snap length cut packets of ${this.name}; capture with -s 0`);
    this.senders[side].prefaceBytes = undefined;
    this.senders[side].frames.lose({ length, loss });
  }

  /** `closedBy` is undefined when the input ends with the connection open. */
  end(closedBy: Side | undefined): void {
    for (const { frames } of this.senders) frames.end();
    for (const id of this.streams.keys()) {
      const listener = this.close(id);
      if (closedBy === undefined) listener?.abandon();
      else listener?.abort(closedBy);
    }
    if (this.hasData && !this.hasFrames && !this.isIgnored) this.listener.otherTraffic();
  }

  private get name(): string {
    const { addresses } = this.peers;
    return addresses[0] ? `the connection between ${addresses.join(' and ')}` : 'the connection';
  }

  private newSender(side: Side): Sender {
    const frames = new FrameReader({
      frame: (frame) => this.take(side, frame),
      discontinuity: (loss) => this.interrupt(side, loss),
      damage: () => this.report('what should be an HTTP/2 frame is not one'),
    });
    return { frames, headers: new HeaderDecoder(), prefaceBytes: 0, block: undefined };
  }

  private afterPreface(side: Side, bytes: Buffer): Buffer {
    const sender = this.senders[side];
    const expected = PREFACE.subarray(sender.prefaceBytes).subarray(0, bytes.length);
    if (!expected.equals(bytes.subarray(0, expected.length))) {
      sender.prefaceBytes = undefined;
      if (side !== this.opener) return bytes;
      this.isIgnored = true;
      this.listener.otherTraffic();
      return bytes.subarray(0, 0);
    }
    sender.prefaceBytes! += expected.length;
    if (sender.prefaceBytes === PREFACE.length) {
      sender.prefaceBytes = undefined;
      sender.frames.align();
      this.peers.client = side;
      this.noteHttp2();
    }
    return bytes.subarray(expected.length);
  }

  private noteHttp2(): void {
    this.hasFrames = true;
    if (this.earlyGap) this.listener.problem(this.earlyGap);
  }

  private readonly report = (text: string) => this.listener.problem(`on ${this.name}, ${text}`);

  private interrupt(side: Side, loss: Loss): void {
    const sender = this.senders[side];
    sender.headers.forget();
    sender.block = undefined;
    for (const [id, { messages, listener }] of this.streams) {
      messages[side].interrupt(loss);
      listener.gap();
      if (this.streams.size <= MAX_STREAMS_AFTER_GAP) continue;
      // Its end may have been lost. If it goes on, it is picked up again like one whose headers were not captured.
      this.close(id)?.abandon();
      this.ended.delete(id);
    }
  }

  private take(side: Side, frame: Http2Frame): void {
    if (!this.hasFrames) this.noteHttp2();
    const { type, streamId } = frame;
    if (type === FrameType.Data) {
      if (frame.length > 0 && !this.streams.has(streamId) && !this.ended.has(streamId)) this.open(streamId, undefined);
      this.streams.get(streamId)?.messages[side].add(frame.flags & PADDED ? withoutPadding(frame) : frame.payload);
      if (frame.flags & END_STREAM) this.halfClose(side, streamId);
    } else if (type === FrameType.Headers || type === FrameType.Continuation) this.addToBlock(side, frame);
    else if (type === FrameType.Reset && this.streams.has(streamId)) this.close(streamId)?.abort(side);
  }

  /** A server ends with trailers, so only a client ends with data. */
  private halfClose(side: Side, id: number): void {
    this.peers.client ??= side;
    if (side === this.peers.client) this.streams.get(id)?.listener.halfClose();
    if (this.peers.isOneWay || side !== this.peers.client) this.close(id)?.abandon();
  }

  private addToBlock(side: Side, frame: Http2Frame): void {
    const sender = this.senders[side];
    if (frame.type === FrameType.Headers) sender.block = { first: frame, parts: [], bytes: 0 };
    const { block } = sender;
    const payload = frame.type === FrameType.Headers && frame.flags & PADDED ? withoutPadding(frame) : frame.payload;
    const isWhole = payload.every((part) => !('loss' in part));
    if (block) block.bytes += frame.length;
    if (!block || !isWhole || block.bytes > MAX_HEADER_BYTES) {
      if (block && isWhole) this.report('headers are larger than the limit of 1 MiB');
      sender.block = undefined;
      sender.headers.forget();
      return;
    }
    for (const part of payload) block.parts.push(part as Buffer);
    if (!(frame.flags & END_HEADERS)) return;
    sender.block = undefined;
    const { first, parts } = block;
    const bytes = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    const headers = sender.headers.decode(first.flags & PRIORITY ? bytes.subarray(5) : bytes);
    if (headers) this.takeHeaders(side, first, headers);
    else this.report('headers are damaged');
  }

  private takeHeaders(side: Side, { streamId, flags }: Http2Frame, headers: GrpcHeaders): void {
    const { peers } = this;
    const { isRequest, isResponse, isGrpc, code, message } = headers;
    if (isRequest) peers.client ??= side;
    else if (isResponse || flags & END_STREAM) peers.client ??= otherSide(side);

    if (side === peers.client) {
      if (this.streams.has(streamId) || this.ended.has(streamId)) return;
      if (isGrpc) this.open(streamId, headers);
      else this.ended.add(streamId);
      if (flags & END_STREAM) this.halfClose(side, streamId);
      return;
    }
    if (!this.streams.has(streamId) && !this.ended.has(streamId)) {
      // The request was not captured. A response's first headers at least show that its messages begin here.
      if (isGrpc && (!(flags & END_STREAM) || (code && this.firstToClose === undefined)))
        this.open(streamId, undefined, side);
      else this.ended.add(streamId);
    }
    if (!(flags & END_STREAM)) return;
    // A server fails the streams of a client that has gone, and nobody reads that status.
    if (code && this.firstToClose === otherSide(side)) this.close(streamId)?.abort(otherSide(side));
    else this.close(streamId)?.trailers(code, message);
  }

  private open(id: number, request: GrpcHeaders | undefined, alignedSide?: Side): void {
    const listener = this.listener.stream({
      peers: this.peers,
      path: request?.path,
      isJoinedLate: !request,
      timeoutMs: request?.timeoutMs,
    });
    const assembler = (side: Side) =>
      new MessageAssembler(side, listener, Boolean(request) || side === alignedSide, this.report);
    this.streams.set(id, { listener, messages: [assembler(0), assembler(1)] });
  }

  private close(id: number): StreamListener | undefined {
    const stream = this.streams.get(id);
    this.streams.delete(id);
    this.ended.add(id);
    for (const assembler of stream?.messages ?? []) assembler.interrupt('cut short');
    return stream?.listener;
  }
}

/** A padded frame with a hole in it counts as all hole. */
function withoutPadding({ payload, length }: Http2Frame): (Buffer | Hole)[] {
  const hole = payload.find((part) => 'loss' in part);
  if (hole) return [{ length: Number.POSITIVE_INFINITY, loss: hole.loss }];
  const bytes = Buffer.concat(payload as Buffer[]);
  return [bytes.subarray(1, Math.max(1, length - (bytes[0] ?? 0)))];
}

/** A content type, a version from SSL 3.0 to TLS 1.3, and a length within the protocol's limit. */
function opensTlsRecord(bytes: Buffer): boolean {
  const isType = bytes.length >= 5 && bytes[0]! >= 20 && bytes[0]! <= 23;
  return isType && bytes[1] === 3 && bytes[2]! <= 4 && bytes.readUInt16BE(3) <= 2 ** 14 + 2048;
}
