// The tensor_content of strings, resources and variants: every length as a varint, then all the bytes.
import { TfwireError } from '../../base/error.ts';
import { formatCount, plural } from '../../base/text.ts';

const MAX_VARINT32_BYTES = 5;

export function splitStringContent(content: Uint8Array, count: number): { data: Uint8Array; ends: Uint32Array } {
  const refuse = (reason: string) =>
    new TfwireError('input', `the content does not hold ${plural(count, 'string')}: ${reason}`, {
      hint: 'the content of a string tensor is every length as a varint, then all the bytes',
    });
  if (count > content.length) throw refuse(`it has only ${plural(content.length, 'byte')}`);
  const ends = new Uint32Array(count);
  let position = 0;
  let total = 0;
  for (let index = 0; index < count; index++) {
    let length = 0;
    for (let place = 0, more = true; more; place++) {
      const byte = content[position++];
      if (byte === undefined || place === MAX_VARINT32_BYTES) throw refuse(`the length of string ${index} is damaged`);
      length |= (byte & 0x7f) << (7 * place);
      more = byte >= 0x80;
    }
    total += length >>> 0;
    ends[index] = total;
  }
  const data = content.subarray(position);
  if (total !== data.length) {
    throw refuse(`the lengths add up to ${plural(total, 'byte')}, and ${formatCount(data.length)} follow them`);
  }
  return { data, ends };
}

/** The size of the content of `count` strings, of which those past the end of `ends` repeat the last. */
export function stringContentLength(ends: Uint32Array, count: number): number {
  let total = 0;
  let size = 0;
  for (let index = 0; index < ends.length; index++) {
    const length = lengthAt(ends, index);
    size = length + Math.max(1, Math.ceil((32 - Math.clz32(length)) / 7));
    total += size;
  }
  return total + size * (count - ends.length);
}

export function joinStringContent(data: Uint8Array, ends: Uint32Array, count: number): Uint8Array {
  const content = Buffer.allocUnsafe(stringContentLength(ends, count));
  let position = 0;
  let length = 0;
  for (let index = 0; index < count; index++) {
    if (index < ends.length) length = lengthAt(ends, index);
    let rest = length;
    for (; rest >= 0x80; rest >>>= 7) content[position++] = rest | 0x80;
    content[position++] = rest;
  }
  content.set(data, position);
  return length === 0 ? content : content.fill(data.subarray(-length), position + data.length);
}

export function lengthAt(ends: Uint32Array, index: number): number {
  return ends[index]! - (index === 0 ? 0 : ends[index - 1]!);
}

/** A size of up to 2^53 as a varint. */
export function varintBytes(size: number): number[] {
  return size < 0x80 ? [size] : [(size % 0x80) + 0x80, ...varintBytes(Math.floor(size / 0x80))];
}
