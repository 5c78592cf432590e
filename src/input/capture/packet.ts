// From a captured packet, through its link and IP headers, to the TCP segment in it.

export const FIN = 1;
export const SYN = 2;
export const RST = 4;
export const ACK = 16;

export interface Segment {
  /** The source's and the destination's IP address, and then their ports, a character for each byte. */
  readonly route: string;
  /** Of the first byte of data. Both numbers wrap, so only their differences mean anything. */
  readonly seq: number;
  readonly ack: number;
  readonly flags: number;
  /** The data that was captured, which the snap length may have made shorter than `length`. */
  data: Buffer;
  readonly length: number;
  readonly timeMs: number;
}

const ETHERNET = 1;
/** For each link type, the size of its header and where in that the EtherType is, if it has one. */
const LINKS = new Map<number, readonly [headerBytes: number, typeAt?: number]>([
  [0, [4]], // BSD loopback
  [108, [4]], // OpenBSD loopback
  [ETHERNET, [14, 12]],
  [113, [16, 14]], // Linux "any"
  [276, [20, 0]], // Linux "any", version 2
  ...[12, 14, 101, 228, 229].map((rawIp) => [rawIp, [0]] as const),
]);

const IP_TYPES = [0x0800, 0x86dd];
const VLAN_TYPES = [0x8100, 0x88a8];
const TCP = 6;
/** Hop-by-hop options, routing, and destination options. */
const IPV6_EXTENSIONS = [0, 43, 60];
/** Up to and including the flags. */
const TCP_FIELDS_BYTES = 14;

export function isKnownLink(linkType: number): boolean {
  return LINKS.has(linkType);
}

/** The packet lies from `start` to `end`, and would have run to `sentEnd` had it been captured whole. */
export function tcpSegmentIn(
  linkType: number,
  bytes: Buffer,
  start: number,
  end: number,
  sentEnd: number,
  timeMs: number,
): Segment | 'cut' | undefined {
  const tooShort = sentEnd > end ? 'cut' : undefined;
  const [headerBytes, typeAt] = LINKS.get(linkType)!;
  let ip = start + headerBytes;
  if (ip + 20 > end) return tooShort;
  if (typeAt !== undefined) {
    let type = bytes.readUInt16BE(start + typeAt);
    for (; VLAN_TYPES.includes(type) && ip + 24 <= end; ip += 4) type = bytes.readUInt16BE(ip + 2);
    if (!IP_TYPES.includes(type)) return undefined;
  }

  const version = bytes[ip]! >> 4;
  let tcp: number;
  let protocol: number;
  // The length is 0 in a packet that the network card has yet to split, or one above 64 KiB.
  const length = bytes.readUInt16BE(ip + (version === 4 ? 2 : 4));
  const packetEnd = length === 0 ? sentEnd : ip + length + (version === 4 ? 0 : 40);
  if (version === 4) {
    // A later fragment has no TCP header, and what it carries is reported as a gap.
    if ((bytes.readUInt16BE(ip + 6) & 0x1fff) !== 0) return undefined;
    tcp = ip + 4 * (bytes[ip]! & 15);
    protocol = bytes[ip + 9]!;
  } else if (version === 6) {
    tcp = ip + 40;
    protocol = bytes[ip + 6]!;
    for (; IPV6_EXTENSIONS.includes(protocol) && tcp + 2 <= end; tcp += 8 * (bytes[tcp + 1]! + 1))
      protocol = bytes[tcp]!;
  } else return undefined;
  if (protocol !== TCP) return undefined;
  if (tcp + TCP_FIELDS_BYTES > end) return tooShort;

  const data = tcp + 4 * (bytes[tcp + 12]! >> 4);
  if (data < tcp + 20 || data > packetEnd) return undefined;
  const flags = bytes[tcp + 13]!;
  return {
    route: version === 4 ? routeAt(bytes, ip + 12, ip + 20, tcp) : routeAt(bytes, ip + 8, ip + 40, tcp),
    seq: (bytes.readInt32BE(tcp + 4) + (flags & SYN ? 1 : 0)) | 0,
    ack: bytes.readInt32BE(tcp + 8),
    flags,
    data: bytes.subarray(data, Math.min(end, packetEnd)),
    length: packetEnd - data,
    timeMs,
  };
}

/** Routes by a hash of their bytes. To build a string for every packet, and look it up, costs more than to compare one. */
const recentRoutes = new Array<string>(256).fill('');

function routeAt(bytes: Buffer, addresses: number, addressesEnd: number, ports: number): string {
  const slot = (bytes[ports + 1]! + 2 * bytes[ports + 3]! + bytes[addressesEnd - 1]!) & 255;
  const recent = recentRoutes[slot]!;
  const size = addressesEnd - addresses;
  let isSame = recent.length === size + 4;
  for (let at = 0; isSame && at < size + 4; at++) {
    isSame = recent.charCodeAt(at) === bytes[at < size ? addresses + at : ports + at - size];
  }
  if (isSame) return recent;
  recentRoutes[slot] = bytes.toString('latin1', addresses, addressesEnd) + bytes.toString('latin1', ports, ports + 4);
  return recentRoutes[slot];
}

/** The route of the segments that go the other way. */
export function reversed(route: string): string {
  const size = (route.length - 4) / 2;
  return route.slice(size, 2 * size) + route.slice(0, size) + route.slice(-2) + route.slice(-4, -2);
}

/** `host:port` of a route's source. */
export function sourceOf(route: string): string {
  const bytes = Buffer.from(route, 'latin1');
  const port = bytes.readUInt16BE(bytes.length - 4);
  if (bytes.length === 12) return `${bytes.subarray(0, 4).join('.')}:${port}`;
  const groups = bytes.toString('hex', 0, 16).match(/.{4}/g)!;
  // URL writes an IPv6 address in its short form.
  return `${new URL(`http://[${groups.join(':')}]`).hostname}:${port}`;
}
