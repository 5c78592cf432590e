/** The same memory as `bytes`, or a part of it, with Buffer's methods. */
export function bufferView(bytes: Uint8Array, start = 0, end = bytes.length): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start);
}
