const CASTAGNOLI = 0x82f63b78;

let tables: Int32Array | undefined;

/** Eight tables of 256, so that the loop takes eight bytes a step. */
function buildTables(): Int32Array {
  const built = new Int32Array(8 * 256);
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CASTAGNOLI : 0);
    built[byte] = crc;
  }
  for (let at = 256; at < built.length; at++) built[at] = (built[at - 256]! >>> 8) ^ built[built[at - 256]! & 0xff]!;
  return built;
}

/** CRC-32C of `bytes[start:end]`. Node has only the other CRC-32, and a range saves making a view for each record. */
export function crc32c(bytes: Uint8Array, start: number, end: number): number {
  tables ??= buildTables();
  const table = tables;
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    crc =
      table[1792 + ((crc ^ bytes[at]!) & 0xff)]! ^
      table[1536 + (((crc >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      table[1280 + (((crc >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      table[1024 + ((crc >>> 24) ^ bytes[at + 3]!)]! ^
      table[768 + bytes[at + 4]!]! ^
      table[512 + bytes[at + 5]!]! ^
      table[256 + bytes[at + 6]!]! ^
      table[bytes[at + 7]!]!;
  }
  for (; at < end; at++) crc = (crc >>> 8) ^ table[(crc ^ bytes[at]!) & 0xff]!;
  return ~crc >>> 0;
}

/** TensorFlow rotates and offsets each checksum, so that data which holds checksums still checks well. */
export function maskedCrc32c(bytes: Uint8Array, start: number, end: number): number {
  const crc = crc32c(bytes, start, end);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}
