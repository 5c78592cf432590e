// Cuts what one side of an HTTP/2 connection sends into frames, and finds them again after bytes are lost.
import type { Loss } from './events.ts';

export enum FrameType {
  Data = 0,
  Headers = 1,
  Priority = 2,
  Reset = 3,
  Settings = 4,
  PushPromise = 5,
  Ping = 6,
  GoAway = 7,
  WindowUpdate = 8,
  Continuation = 9,
}

export const END_STREAM = 0x01;
export const END_HEADERS = 0x04;
export const PADDED = 0x08;
export const PRIORITY = 0x20;

const HEADER_BYTES = 9;
/** This many frames in a row are not chance. */
const CONVINCING_FRAMES = 3;
const MAX_CANDIDATES = 64;
/** A search passes over a longer frame, which bounds what it holds. gRPC's C core starts with frames of 4 MiB. */
const MAX_SOUGHT_BYTES = 4 * 2 ** 20;

/** Bytes that were sent and not captured. */
export interface Hole {
  readonly length: number;
  readonly loss: Loss;
}

export interface Http2Frame {
  readonly type: FrameType;
  readonly flags: number;
  readonly streamId: number;
  readonly length: number;
  readonly payload: (Buffer | Hole)[];
}

export interface FrameListener {
  frame(frame: Http2Frame): void;
  /** Frames may have been missed: it has lost its place, or has found it after passing over some bytes. */
  discontinuity(loss: Loss): void;
  /** What should have been a frame is not one. */
  damage(): void;
}

export class FrameReader {
  private search: FrameSearch | undefined = new FrameSearch();
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private headerBytes = 0;
  private frame: Http2Frame | undefined;
  private left = 0;
  private loss: Loss = 'not captured';

  constructor(private readonly listener: FrameListener) {}

  /** The next byte is known to begin a frame. */
  align(): void {
    this.search = undefined;
  }

  push(given: Buffer): void {
    for (let bytes: Buffer | undefined = given; bytes; bytes = this.readFrames(bytes)) {
      const { search } = this;
      if (!search) continue;
      bytes = search.push(bytes);
      if (!bytes) return;
      this.search = undefined;
      if (search.hasSkipped) this.listener.discontinuity(this.loss);
    }
  }

  /** A hole inside one frame leaves the next frame's place known. */
  lose({ length, loss }: Hole): void {
    const inFrame = Math.min(length, this.left);
    if (inFrame > 0) this.add({ length: inFrame, loss });
    if (inFrame < length) this.startSearch(loss);
  }

  /** Hands over a frame that the input ended in. */
  end(): void {
    if (this.frame?.type === FrameType.Data) this.add({ length: this.left, loss: 'cut short' });
  }

  /** Returns the rest of `bytes` if they stop being frames. */
  private readFrames(bytes: Buffer): Buffer | undefined {
    for (let at = 0; at < bytes.length; ) {
      if (this.frame) {
        const end = Math.min(bytes.length, at + this.left);
        this.add(bytes.subarray(at, end));
        at = end;
        continue;
      }
      const { header } = this;
      while (this.headerBytes < HEADER_BYTES && at < bytes.length) header[this.headerBytes++] = bytes[at++]!;
      if (this.headerBytes < HEADER_BYTES) break;
      this.headerBytes = 0;
      // A receiver ignores frames of a type that it does not know, and flags likewise.
      if (header[3]! <= FrameType.Continuation && !hasRightShape(header, 0)) {
        this.listener.damage();
        this.startSearch('cut by a gap');
        return bytes.subarray(at);
      }
      const length = header.readUIntBE(0, 3);
      const streamId = header.readUInt32BE(5) & 0x7fffffff;
      const frame = { type: header[3]!, flags: header[4]!, streamId, length, payload: [] };
      this.left = length;
      if (length === 0) this.listener.frame(frame);
      else this.frame = frame;
    }
    return undefined;
  }

  private add(part: Buffer | Hole): void {
    const frame = this.frame!;
    frame.payload.push(part);
    this.left -= part.length;
    if (this.left > 0) return;
    this.frame = undefined;
    this.listener.frame(frame);
  }

  private startSearch(loss: Loss): void {
    this.loss = loss;
    this.headerBytes = 0;
    if (!this.search) this.listener.discontinuity(loss);
    const hasSkipped = this.search !== undefined;
    this.search = new FrameSearch();
    this.search.hasSkipped = hasSkipped;
  }
}

interface Candidate {
  start: number;
  next: number;
  frames: number;
}

/** Looks for frame headers that lead one to the next: several in a row, or up to the very end of a packet. */
class FrameSearch {
  hasSkipped = false;
  private bytes: Buffer = Buffer.alloc(0);
  private length = 0;
  private scanned = 0;
  private candidates: Candidate[] = [];

  /** Returns the bytes from the first frame on, once it has been found. */
  push(more: Buffer): Buffer | undefined {
    this.append(more);
    const earlier = this.candidates;
    this.candidates = [];
    for (const candidate of earlier) if (this.isConfirmed(candidate)) return this.from(candidate.start);
    for (; this.scanned + HEADER_BYTES <= this.length; this.scanned++) {
      const start = this.scanned;
      if (isLikelyHeader(this.bytes, start) && this.isConfirmed({ start, next: start, frames: 0 }))
        return this.from(start);
    }
    return undefined;
  }

  private from(start: number): Buffer {
    this.hasSkipped ||= start > 0;
    return this.bytes.subarray(start, this.length);
  }

  /** Keeps a candidate that only more bytes can settle. */
  private isConfirmed(candidate: Candidate): boolean {
    const { bytes, length } = this;
    for (
      ;
      candidate.next + HEADER_BYTES <= length;
      candidate.next += HEADER_BYTES + bytes.readUIntBE(candidate.next, 3)
    ) {
      if (!isLikelyHeader(bytes, candidate.next)) return false;
      if (++candidate.frames === CONVINCING_FRAMES) return true;
    }
    if (candidate.next === length) return true;
    if (this.candidates.length < MAX_CANDIDATES) this.candidates.push(candidate);
    return false;
  }

  /** When it needs room, it drops the bytes that no candidate can begin in. */
  private append(more: Buffer): void {
    if (this.length + more.length > this.bytes.length) {
      const dropped = this.candidates[0]?.start ?? this.scanned;
      const kept = this.bytes.subarray(dropped, this.length);
      this.bytes = Buffer.allocUnsafe(2 * kept.length + more.length);
      this.length = kept.copy(this.bytes);
      this.scanned -= dropped;
      this.hasSkipped ||= dropped > 0;
      for (const candidate of this.candidates) {
        candidate.start -= dropped;
        candidate.next -= dropped;
      }
    }
    this.length += more.copy(this.bytes, this.length);
  }
}

/** The flags that each type of frame defines. */
const FLAGS_BY_TYPE = [
  END_STREAM | PADDED,
  END_STREAM | END_HEADERS | PADDED | PRIORITY,
  0,
  0,
  1,
  0,
  1,
  0,
  0,
  END_HEADERS,
];

/** Stricter than the protocol: what gRPC sends, and not what a run of small numbers in a tensor looks like. */
function isLikelyHeader(bytes: Buffer, at: number): boolean {
  const type = bytes[at + 3]!;
  if (type > FrameType.Continuation || type === FrameType.PushPromise || bytes[at + 5]! > 0x7f) return false;
  const flags = bytes[at + 4]!;
  if (flags & ~FLAGS_BY_TYPE[type]!) return false;
  // Clients number their streams with odd numbers.
  const hasStream = (bytes[at + 5]! | bytes[at + 6]! | bytes[at + 7]! | bytes[at + 8]!) !== 0;
  if (hasStream ? (bytes[at + 8]! & 1) === 0 : type < FrameType.Settings) return false;
  const length = bytes.readUIntBE(at, 3);
  if (length > MAX_SOUGHT_BYTES || (length === 0 && type !== FrameType.Settings && !(flags & END_STREAM))) return false;
  return hasRightShape(bytes, at);
}

/** Whether a header has the length and the kind of stream that the protocol requires of its type. */
function hasRightShape(bytes: Buffer, at: number): boolean {
  const length = bytes.readUIntBE(at, 3);
  const hasStream = (bytes.readUInt32BE(at + 5) & 0x7fffffff) !== 0;
  switch (bytes[at + 3] as FrameType) {
    case FrameType.Priority:
      return hasStream && length === 5;
    case FrameType.Reset:
      return hasStream && length === 4;
    case FrameType.Settings:
      return !hasStream && length % 6 === 0 && length <= 6 * 64;
    case FrameType.Ping:
      return !hasStream && length === 8;
    case FrameType.GoAway:
      return !hasStream && length >= 8;
    case FrameType.WindowUpdate:
      return length === 4;
    default:
      return hasStream;
  }
}
