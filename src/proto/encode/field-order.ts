// Text may give fields in any order, and a list in several parts. protoc writes them by number, each list in one run.
import { Cursor, Wire } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { WireWriter } from './writer.ts';

/** A message of more bytes or fields is sorted in parts that are then merged in place, so that it is never held twice. */
const MAX_PART_BYTES = 2 ** 22;
const MAX_PART_FIELDS = 2 ** 14;

/** For the part being sorted: where each field ends, and its index in the type. */
const ends = new Uint32Array(MAX_PART_FIELDS);
const indexes = new Uint32Array(MAX_PART_FIELDS);

let cursor: Cursor | undefined;

/** A cursor over all that `out` has room for. */
function cursorOver(out: WireWriter): Cursor {
  if (cursor?.bytes !== out.bytes) cursor = new Cursor(out.bytes, undefined, out.view);
  return cursor;
}

/**
 * Sorts the fields from `from` to `to`, all of which `type` knows. Equal ones keep their order. Returns how many bytes
 * each field of the type takes.
 */
export function sortFields(out: WireWriter, from: number, to: number, type: MessageType): number[] {
  const sizes: number[] = [];
  for (let index = type.fields.length; index > 0; index--) sizes.push(0);
  let count = 0;
  let middle = from;
  let at = from;
  forEachField(cursorOver(out), from, to, (tag, _start, end) => {
    const { index } = type.find(tag | 0)!;
    sizes[index]! += end - at;
    if (count < MAX_PART_FIELDS) {
      ends[count] = end;
      indexes[count] = index;
    }
    count++;
    if (middle === from || 2 * at <= from + to) middle = at;
    at = end;
  });
  if (sizes[indexes[0]!] === to - from || count === 0) return sizes;
  if (to - from <= MAX_PART_BYTES && count <= MAX_PART_FIELDS) scatter(out, from, count, sizes);
  else {
    const [left, right] = [sortFields(out, from, middle, type), sortFields(out, middle, to, type)];
    merge(out.bytes, from, middle, left, right);
  }
  return sizes;
}

/** Copies each field to its place in the free room after the output, and then all of them back. */
function scatter(out: WireWriter, from: number, count: number, sizes: readonly number[]): void {
  let end = out.pos;
  const places: number[] = [];
  for (const size of sizes) {
    places.push(end);
    end += size;
  }
  out.reserve(end - out.pos);
  for (let field = 0, at = from; field < count; at = ends[field++]!) {
    out.bytes.copyWithin(places[indexes[field]!]!, at, ends[field]);
    places[indexes[field]!]! += ends[field]! - at;
  }
  out.bytes.copyWithin(from, out.pos, end);
}

/** Merges two sorted neighbours. Each field of the right one swaps places with what is left to place of the other. */
function merge(bytes: Uint8Array, from: number, middle: number, left: number[], right: number[]): void {
  let at = from;
  let rightAt = middle;
  for (const [index, size] of right.entries()) {
    at += left[index]!;
    if (size > 0 && at < rightAt) {
      bytes.subarray(at, rightAt).reverse();
      bytes.subarray(rightAt, rightAt + size).reverse();
      bytes.subarray(at, rightAt + size).reverse();
    }
    at += size;
    rightAt += size;
  }
}

/** Joins the runs of each packed list among sorted fields. Dropping their headers makes room for the longer length. */
export function joinPackedRuns(out: WireWriter, start: number, type: MessageType): void {
  const end = out.pos;
  let at = start;
  let openTag = 0;
  let opened = 0;
  out.pos = start;
  forEachField(cursorOver(out), start, end, (tag, valueStart, valueEnd) => {
    if (tag !== openTag) {
      if (openTag !== 0) out.close(opened);
      openTag = type.find(tag | 0)!.packed ? tag : 0;
      if (openTag !== 0) {
        out.tag(tag >>> 3, Wire.Length);
        opened = out.open();
      }
    }
    out.raw(out.bytes, openTag === 0 ? at : valueStart, valueEnd);
    at = valueEnd;
  });
  if (openTag !== 0) out.close(opened);
}

/** Which of the `count` map entries from `start` to the end of `out` is the first to repeat a key, or -1. */
export function findRepeatedKey(out: WireWriter, start: number, count: number): number {
  const entries = cursorOver(out);
  const { bytes } = out;
  // A hash table of the offsets of keys takes a few bytes an entry, where a Set of strings would take a hundred.
  const size = 2 ** (32 - Math.clz32(count + (count >> 2)));
  const offsets = size <= SMALL_TABLE.length ? SMALL_TABLE.fill(0, 0, size) : new Uint32Array(size);
  entries.pos = start;
  for (let index = 0; index < count; index++) {
    entries.varint();
    entries.read(Wire.Length);
    const { start: key, end: next } = entries;
    entries.pos = key;
    entries.read(entries.varint() & 7);
    const length = entries.pos - key;
    let hash = HASH_SEED;
    for (let at = key; at < key + length; at++) hash = Math.imul(hash ^ bytes[at]!, 0x9e3779b1) ^ (hash >>> 15);
    for (let slot = hash ^ (hash >>> 16); ; slot++) {
      const other = offsets[slot & (size - 1)]!;
      if (other === 0) {
        offsets[slot & (size - 1)] = key;
        break;
      }
      let same = 0;
      while (same < length && bytes[other + same] === bytes[key + same]) same++;
      if (same === length) return index;
    }
    entries.pos = next;
  }
  return -1;
}

const SMALL_TABLE = new Uint32Array(256);

/** Differs from run to run, so that no input can be made of keys that all collide. */
const HASH_SEED = (Math.random() * 2 ** 32) | 0;
