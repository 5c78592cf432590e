// The pcap and pcapng file formats, down to each packet's bytes. npm has no well-kept reader of both: `pcap` is a native
// binding of libpcap, `pcap-parser` reads only pcap and has had no release in over ten years, and `pcap-ng-parser`
// supports only Ethernet.
import { TfwireError } from '../../base/error.ts';
import { Blocks } from './blocks.ts';
import type { CaptureListener, CaptureReader } from './events.ts';
import { MAX_BLOCK_BYTES } from './limits.ts';
import { isKnownLink, tcpSegmentIn } from './packet.ts';
import { TcpConnections } from './tcp.ts';

const PCAP_MICROSECONDS = 0xa1b2c3d4;
const PCAP_NANOSECONDS = 0xa1b23c4d;
const PCAP_HEADER_BYTES = 24;
const RECORD_HEADER_BYTES = 16;

const SECTION_BLOCK = 0x0a0d0d0a;
const INTERFACE_BLOCK = 1;
const OLD_PACKET_BLOCK = 2;
const SIMPLE_PACKET_BLOCK = 3;
const PACKET_BLOCK = 6;
const BYTE_ORDER_MAGIC = 0x1a2b3c4d;
const RESOLUTION_OPTION = 9;
const OFFSET_OPTION = 14;
const MAX_INTERFACES = 65_536;

/** A pipe whose packets are no older than this is being captured now. */
const LIVE_MS = 5000;

interface Interface {
  readonly linkType: number;
  readonly snapLength: number;
  tickMs: number;
  offsetMs: number;
}

export function opensPacketFile(head: Buffer): boolean {
  if (head.length < 4) return false;
  const magics = [head.readUInt32LE(0), head.readUInt32BE(0)];
  return [PCAP_MICROSECONDS, PCAP_NANOSECONDS, SECTION_BLOCK].some((magic) => magics.includes(magic));
}

export class PacketFileReader implements CaptureReader {
  private readonly connections: TcpConnections;
  private readonly blocks: Blocks;
  private interfaces: Interface[] = [];
  private isBigEndian = false;
  private timeMs = 0;

  constructor(
    head: Buffer,
    private readonly isPipe: boolean,
    private readonly listener: CaptureListener,
  ) {
    this.connections = new TcpConnections(listener);
    this.isBigEndian = head[0] === 0xa1;
    this.blocks =
      head.readUInt32LE(0) === SECTION_BLOCK
        ? new Blocks('block', 12, MAX_BLOCK_BYTES, {
            sizeAt: (bytes, at) => this.blockSize(bytes, at),
            take: (bytes, at, end) => this.takeBlock(bytes, at, end),
          })
        : new Blocks('packet', RECORD_HEADER_BYTES, MAX_BLOCK_BYTES, {
            sizeAt: (bytes, at) =>
              this.interfaces[0] ? RECORD_HEADER_BYTES + this.uint32(bytes, at + 8) : PCAP_HEADER_BYTES,
            take: (bytes, at, end) => this.takeRecord(bytes, at, end),
          });
  }

  push(chunk: Buffer): void {
    this.blocks.push(chunk);
    const isLive = this.isPipe && Math.abs(Date.now() - this.timeMs) < LIVE_MS;
    if (isLive) this.connections.stopWaiting();
    this.listener.caughtUp(isLive);
  }

  checkWhole(): void {
    this.blocks.checkWhole();
  }

  end(): void {
    this.connections.end();
  }

  private takeRecord(bytes: Buffer, at: number, end: number): void {
    const [link] = this.interfaces;
    if (!link) {
      const tickMs = this.uint32(bytes, at) === PCAP_NANOSECONDS ? 1e-6 : 1e-3;
      this.addInterface(this.uint32(bytes, at + 20) & 0xffff, 0).tickMs = tickMs;
      return;
    }
    this.timeMs = this.uint32(bytes, at) * 1000 + this.uint32(bytes, at + 4) * link.tickMs;
    this.takePacket(link, bytes, at + RECORD_HEADER_BYTES, end, this.uint32(bytes, at + 12));
  }

  /** Each section of a pcapng file has its own byte order. */
  private blockSize(bytes: Buffer, at: number): number {
    if (bytes.readUInt32LE(at) === SECTION_BLOCK) this.isBigEndian = bytes.readUInt32BE(at + 8) === BYTE_ORDER_MAGIC;
    return this.uint32(bytes, at + 4);
  }

  private takeBlock(bytes: Buffer, at: number, blockEnd: number): void {
    const type = this.uint32(bytes, at);
    const end = blockEnd - 4;
    if (this.uint32(bytes, end) !== blockEnd - at) throw damaged('its two lengths differ');
    const need = (size: number) => {
      if (at + size > end) throw damaged('it is too short for what it holds');
    };
    if (type === PACKET_BLOCK || type === OLD_PACKET_BLOCK) {
      need(28);
      const link = this.interfaceAt(type === PACKET_BLOCK ? this.uint32(bytes, at + 8) : this.uint16(bytes, at + 8));
      const captured = this.uint32(bytes, at + 20);
      need(28 + captured);
      this.timeMs = (this.uint32(bytes, at + 12) * 2 ** 32 + this.uint32(bytes, at + 16)) * link.tickMs + link.offsetMs;
      this.takePacket(link, bytes, at + 28, at + 28 + captured, this.uint32(bytes, at + 24));
    } else if (type === SIMPLE_PACKET_BLOCK) {
      need(12);
      const link = this.interfaceAt(0);
      const size = this.uint32(bytes, at + 8);
      this.takePacket(link, bytes, at + 12, Math.min(end, at + 12 + Math.min(size, link.snapLength || size)), size);
    } else if (type === INTERFACE_BLOCK) {
      need(16);
      this.readOptions(this.addInterface(this.uint16(bytes, at + 8), this.uint32(bytes, at + 12)), bytes, at + 16, end);
    } else if (type === SECTION_BLOCK) this.interfaces = [];
  }

  private readOptions(link: Interface, bytes: Buffer, from: number, end: number): void {
    for (let at = from; at + 8 <= end; at += 4 + ((this.uint16(bytes, at + 2) + 3) & ~3)) {
      const code = this.uint16(bytes, at);
      if (code === RESOLUTION_OPTION) link.tickMs = 1000 / (bytes[at + 4]! & 0x80 ? 2 : 10) ** (bytes[at + 4]! & 0x7f);
      if (code === OFFSET_OPTION && at + 12 <= end) {
        link.offsetMs = 1000 * Number(this.isBigEndian ? bytes.readBigInt64BE(at + 4) : bytes.readBigInt64LE(at + 4));
      }
    }
  }

  private addInterface(linkType: number, snapLength: number): Interface {
    if (this.interfaces.length === MAX_INTERFACES) throw damaged('the file describes too many interfaces');
    const link = { linkType, snapLength, tickMs: 1e-3, offsetMs: 0 };
    this.interfaces.push(link);
    return link;
  }

  private interfaceAt(index: number): Interface {
    const link = this.interfaces[index];
    if (!link) throw damaged(`its packet is from interface ${index}, which the file has not described`);
    return link;
  }

  private takePacket({ linkType }: Interface, bytes: Buffer, start: number, end: number, sentBytes: number): void {
    if (!isKnownLink(linkType)) {
      const known = 'Ethernet, loopback, raw IP and Linux "any" links';
      this.listener.problem(`packets of link type ${linkType} were skipped: only ${known} can be read`);
      return;
    }
    const segment = tcpSegmentIn(linkType, bytes, start, end, start + sentBytes, this.timeMs);
    if (segment === 'cut') this.listener.problem("the capture's snap length cut packets inside their headers");
    else if (segment) this.connections.add(segment);
  }

  private uint16(bytes: Buffer, at: number): number {
    return this.isBigEndian ? bytes.readUInt16BE(at) : bytes.readUInt16LE(at);
  }

  private uint32(bytes: Buffer, at: number): number {
    return this.isBigEndian ? bytes.readUInt32BE(at) : bytes.readUInt32LE(at);
  }
}

function damaged(reason: string): TfwireError {
  return new TfwireError('input', reason, { hint: 'the file is damaged' });
}
