import { maskedCrc32c } from '../../base/crc32c.ts';
import { TfwireError } from '../../base/error.ts';
import { checkDeclaredLength, type FrameFormat } from './format.ts';

export const TFRECORD_HEADER_BYTES = 12;

const SHORT_LENGTHS = 1024;
/** The checksum of each short length that has been met, or 0. A file of many records has few lengths. */
const lengthChecksums = new Int32Array(SHORT_LENGTHS);

/** A 64-bit length, its checksum, the payload and its checksum, all little-endian. */
export const TFRECORD: FrameFormat = {
  title: 'TFRecord',
  footerBytes: 4,
  headerBytes: (bytes, at) => (bytes.length - at >= TFRECORD_HEADER_BYTES ? TFRECORD_HEADER_BYTES : 0),
  payloadBytes(bytes, at) {
    const length = int32At(bytes, at);
    const isShort = length >>> 0 < SHORT_LENGTHS && int32At(bytes, at + 4) === 0;
    const known = isShort ? lengthChecksums[length] : 0;
    if (known !== 0 && known === int32At(bytes, at + 8)) return length;
    verify('length', bytes, at, at + 8, 'the file is damaged here, or is not a TFRecord file; --skip-damaged reads on');
    if (isShort) lengthChecksums[length] = int32At(bytes, at + 8);
    return checkDeclaredLength(bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32);
  },
  open(bytes, _at, start, end) {
    verify('data', bytes, start, end, 'the record was changed after it was written; --skip-damaged reads on');
    return bytes.subarray(start, end);
  },
  isHeader: opensTfRecord,
  frame: frameTfRecord,
};

/** Header, `payload` itself and footer: write them in order. */
export function frameTfRecord(payload: Uint8Array): [Buffer, Uint8Array, Buffer] {
  const header = Buffer.allocUnsafe(TFRECORD_HEADER_BYTES);
  header.writeUInt32LE(payload.length, 0);
  header.writeUInt32LE(0, 4);
  header.writeUInt32LE(maskedCrc32c(header, 0, 8), 8);
  const footer = Buffer.allocUnsafe(4);
  footer.writeUInt32LE(maskedCrc32c(payload, 0, payload.length));
  return [header, payload, footer];
}

export function opensTfRecord(bytes: Buffer, at = 0): boolean {
  if (bytes.length - at < TFRECORD_HEADER_BYTES || bytes[at + 7] !== 0) return false;
  return bytes.readUInt32LE(at + 8) === maskedCrc32c(bytes, at, at + 8);
}

export function holdsTfRecord(bytes: Buffer): boolean {
  for (let at = 0; at < bytes.length; at++) if (opensTfRecord(bytes, at)) return true;
  return false;
}

/** Whether changing one byte would make `head` a header, which chance does for under one in a million of any bytes. */
export function opensDamagedTfRecord(head: Buffer): boolean {
  if (head.length < TFRECORD_HEADER_BYTES || head.readUInt32LE(4) !== 0) return false;
  const difference = head.readUInt32LE(8) ^ maskedCrc32c(head, 0, 8);
  if ([0, 8, 16, 24].some((shift) => (difference & ~(0xff << shift)) === 0)) return true;
  const trial = Buffer.from(head.subarray(0, TFRECORD_HEADER_BYTES));
  for (let at = 0; at < 4; at++) {
    for (let byte = 0; byte < 256; byte++) {
      trial[at] = byte;
      if (opensTfRecord(trial)) return true;
    }
    trial[at] = head[at]!;
  }
  return false;
}

/** Checks `bytes[start:end]` against the checksum that follows it. */
function verify(part: string, bytes: Buffer, start: number, end: number, hint: string): void {
  const stored = int32At(bytes, end);
  const computed = maskedCrc32c(bytes, start, end);
  if (stored === (computed | 0)) return;
  const hex = (crc: number) => `0x${(crc >>> 0).toString(16).padStart(8, '0')}`;
  throw new TfwireError('input', `the ${part} checksum is ${hex(stored)}, but the bytes give ${hex(computed)}`, {
    hint,
  });
}

/** Little-endian. Buffer's own reader checks its arguments, which shows over a million records. */
function int32At(bytes: Buffer, at: number): number {
  return bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24);
}
