// Builds and alters captures. A packet is `{ timeUs, bytes, size }`, with an Ethernet header unless it says otherwise.
import hpack from 'hpack.js';

export function packetsOf(pcap) {
  const packets = [];
  for (let at = 24; at < pcap.length; at += 16 + pcap.readUInt32LE(at + 8)) {
    const timeUs = pcap.readUInt32LE(at) * 1e6 + pcap.readUInt32LE(at + 4);
    const bytes = pcap.subarray(at + 16, at + 16 + pcap.readUInt32LE(at + 8));
    packets.push({ timeUs, bytes, size: pcap.readUInt32LE(at + 12) });
  }
  return packets;
}

function words(values, bigEndian = false) {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes[bigEndian ? 'writeUInt32BE' : 'writeUInt32LE'](value, 4 * index);
  return bytes;
}

export function pcap(packets, { link = 1, bigEndian = false, nanoseconds = false } = {}) {
  const version = bigEndian ? 0x00020004 : 0x00040002;
  const records = packets.flatMap(({ timeUs, bytes, size = bytes.length }) => [
    words([Math.floor(timeUs / 1e6), (timeUs % 1e6) * (nanoseconds ? 1000 : 1), bytes.length, size], bigEndian),
    bytes,
  ]);
  return Buffer.concat([
    words([nanoseconds ? 0xa1b23c4d : 0xa1b2c3d4, version, 0, 0, 262144, link], bigEndian),
    ...records,
  ]);
}

export function pcapng(packets, { bigEndian = false } = {}) {
  const block = (type, fields, data = Buffer.alloc(0)) => {
    const padding = Buffer.alloc(-data.length & 3);
    const length = 12 + 4 * fields.length + data.length + padding.length;
    return [words([type, length, ...fields], bigEndian), data, padding, words([length], bigEndian)];
  };
  const one = bigEndian ? 0x10000 : 1;
  return Buffer.concat([
    ...block(0x0a0d0d0a, [0x1a2b3c4d, one, 2 ** 32 - 1, 2 ** 32 - 1]),
    ...block(1, [one, 0]),
    ...packets.flatMap(({ timeUs, bytes, size = bytes.length }) =>
      block(6, [0, Math.floor(timeUs / 2 ** 32), timeUs % 2 ** 32, bytes.length, size], bytes),
    ),
  ]);
}

export const doubled = (packets) => packets.flatMap((packet) => [packet, packet]);

export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271 + 11) % 2147483647;
    return state / 2147483647;
  };
}

/** Moves each packet by up to `distance` places. */
export function reordered(packets, distance, seed = 1) {
  const random = seeded(seed);
  const places = packets.map((packet, index) => ({ packet, place: index + random() * distance }));
  return places.sort((a, b) => a.place - b.place).map(({ packet }) => packet);
}

export const snapped = (packets, length) =>
  packets.map((packet) => ({ ...packet, size: packet.bytes.length, bytes: packet.bytes.subarray(0, length) }));

export const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');

export function frame(type, flags, stream, payload = Buffer.alloc(0)) {
  const header = Buffer.alloc(9);
  header.writeUIntBE(payload.length, 0, 3);
  header.set([type, flags], 3);
  header.writeUInt32BE(stream, 5);
  return Buffer.concat([header, payload]);
}

export function grpcFrame(message, flag = 0) {
  return Buffer.concat([Buffer.of(flag), words([message.length], true), message]);
}

export const [CLIENT, SERVER] = [0, 1];

/** One TCP connection that carries gRPC. Its sequence numbers wrap soon after it begins. */
export class Conversation {
  packets = [];
  sent = [[], []];
  seq = [2 ** 32 - 500, 77];
  timeUs = 1.7e15;
  compressors = [0, 1].map(() => hpack.compressor.create({ table: { maxSize: 4096 } }));

  constructor({ ports = [50000, 8470], ipv6 = false, mss = 1460, greet = true } = {}) {
    Object.assign(this, { ports, ipv6, mss });
    this.segment(CLIENT, 0x02);
    this.segment(SERVER, 0x12);
    if (greet) this.send(CLIENT, PREFACE, frame(4, 0, 0)).send(SERVER, frame(4, 0, 0));
  }

  segment(side, flags, data = Buffer.alloc(0)) {
    const tcp = Buffer.alloc(20);
    tcp.writeUInt16BE(this.ports[side], 0);
    tcp.writeUInt16BE(this.ports[1 - side], 2);
    words([this.seq[side], flags & 0x10 ? this.seq[1 - side] : 0], true).copy(tcp, 4);
    tcp.set([0x50, flags, 0xff, 0xff], 12);
    this.seq[side] = (this.seq[side] + data.length + (flags & 3 ? 1 : 0)) % 2 ** 32;
    const ip = Buffer.from(
      this.ipv6
        ? `6000000000000640${'00'.repeat(15).concat('01').repeat(2)}`
        : '4500000000004000400600007f0000017f000001',
      'hex',
    );
    ip.writeUInt16BE(data.length + (this.ipv6 ? 20 : 40), this.ipv6 ? 4 : 2);
    const ethernet = Buffer.from(`${'00'.repeat(12)}${this.ipv6 ? '86dd' : '0800'}`, 'hex');
    this.timeUs += 100;
    this.packets.push({ timeUs: this.timeUs, bytes: Buffer.concat([ethernet, ip, tcp, data]) });
    return this;
  }

  send(side, ...parts) {
    const bytes = Buffer.concat(parts);
    this.sent[side].push(bytes);
    for (let at = 0; at < bytes.length; at += this.mss) this.segment(side, 0x18, bytes.subarray(at, at + this.mss));
    return this;
  }

  headers(side, stream, fields, flags = 0) {
    this.compressors[side].write(Object.entries(fields).map(([name, value]) => ({ name, value })));
    return this.send(side, frame(1, 4 | flags, stream, this.compressors[side].read()));
  }

  open(stream, path, more = {}) {
    const fields = { ':method': 'POST', ':scheme': 'http', ':path': path, 'content-type': 'application/grpc' };
    return this.headers(CLIENT, stream, { ...fields, ...more });
  }

  accept(stream) {
    return this.headers(SERVER, stream, { ':status': '200', 'content-type': 'application/grpc' });
  }

  message(side, stream, message, isLast = false) {
    const bytes = grpcFrame(message);
    const frames = [];
    for (let at = 0; at < bytes.length; at += 16384) {
      frames.push(frame(0, isLast && at + 16384 >= bytes.length ? 1 : 0, stream, bytes.subarray(at, at + 16384)));
    }
    return this.send(side, ...frames);
  }

  finish(stream, status = 0, more = {}) {
    return this.headers(SERVER, stream, { 'grpc-status': `${status}`, ...more }, 1);
  }

  unary(stream, path, request, response) {
    return this.open(stream, path)
      .message(CLIENT, stream, request, true)
      .accept(stream)
      .message(SERVER, stream, response)
      .finish(stream);
  }

  close() {
    return this.segment(CLIENT, 0x11).segment(SERVER, 0x11);
  }
}
