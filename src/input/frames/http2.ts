// A run of HTTP/2 frames (RFC 9113), as gRPC's tcp tracer or one packet of a capture shows it.
import type { ByteSource } from '../../base/bytes.ts';

const PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';
const HEADER_BYTES = 9;
const DATA = 0;
const LAST_FRAME_TYPE = 9;
const PADDED = 0x08;

/** What the DATA frames carry, one stream after another. Undefined unless all of `source` is whole frames. */
export function http2Data(source: ByteSource): Buffer | undefined {
  if (!mayBeHttp2(source)) return undefined;
  const bytes = source.readAll();
  const streams = new Map<number, Buffer[]>();
  for (let at = bytes[0] === 0 ? 0 : PREFACE.length, end = 0; at < bytes.length; at = end) {
    if (at + HEADER_BYTES > bytes.length || bytes[at + 3]! > LAST_FRAME_TYPE) return undefined;
    end = at + HEADER_BYTES + bytes.readUIntBE(at, 3);
    if (end > bytes.length) return undefined;
    if (bytes[at + 3] !== DATA) continue;
    const stream = bytes.readUInt32BE(at + 5);
    const payload = bytes.subarray(at + HEADER_BYTES, end);
    const isPadded = (bytes[at + 4]! & PADDED) !== 0;
    if (stream === 0 || (isPadded && !(payload[0]! < payload.length))) return undefined;
    if (!streams.has(stream)) streams.set(stream, []);
    streams.get(stream)!.push(isPadded ? payload.subarray(1, payload.length - payload[0]!) : payload);
  }
  return Buffer.concat([...streams.values()].flat());
}

/** Where a gRPC frame has the first tag of its message, which is never 0, HTTP/2 has the top of a stream's number. */
function mayBeHttp2(source: ByteSource): boolean {
  const head = source.peek(5);
  if (head.toString('latin1', 0, 5) === PREFACE.slice(0, 5)) return true;
  return head.length >= 5 && head[0] === 0 && head.readUInt32BE(0) > 0 && source.peek(6)[5] === 0;
}
