// A checkpoint's index is a sorted table in LevelDB's format:
// https://github.com/google/leveldb/blob/main/doc/table_format.md
import { maskedCrc32c } from '../../../base/crc32c.ts';
import { Cursor } from '../../../base/cursor.ts';
import { messageOf, TfwireError } from '../../../base/error.ts';
import { MAX_INFLATED_BYTES } from '../../../base/limits.ts';
import { varintBytes } from '../../core/string-content.ts';

/** A key is held as latin1 text, a character a byte, so that strings sort as the table does. */
export type TableEntry = readonly [key: string, value: Uint8Array];

const MAGIC = Buffer.from('57fb808b247547db', 'hex');
const FOOTER_BYTES = 48;
/** After each block: how it is compressed, and a checksum. */
const TRAILER_BYTES = 5;
const [UNCOMPRESSED, SNAPPY] = [0, 1];

/** Every entry, in the order of the keys. Each block's checksum is verified. */
export function decodeTable(file: Buffer): TableEntry[] {
  if (file.length < FOOTER_BYTES || !file.subarray(-MAGIC.length).equals(MAGIC))
    throw damaged("it does not end as a checkpoint's index does, so it may be cut short");
  const footer = new Cursor(file.subarray(-FOOTER_BYTES));
  // The first handle is that of the metaindex, which TensorFlow leaves empty.
  readSize(footer);
  readSize(footer);
  // Blocks, and keys that share a prefix, can each stand for many times their size.
  let room = MAX_INFLATED_BYTES;
  const entriesAt = (handle: Cursor): TableEntry[] => {
    const block = readBlock(file, readSize(handle), readSize(handle), room);
    room -= block.length;
    return Array.from(entriesOf(block), (entry) => {
      room -= entry[0].length;
      if (room < 0) throw damaged('its entries are past the limit of 512 MiB');
      return entry;
    });
  };
  return entriesAt(footer).flatMap(([, handle]) => entriesAt(new Cursor(handle)));
}

/** A table of one uncompressed block. The keys must differ, and may come in any order. */
export function encodeTable(entries: readonly TableEntry[]): Buffer {
  const sorted = entries.toSorted(([a], [b]) => (a < b ? -1 : 1));
  const blocks: Buffer[] = [];
  let offset = 0;
  const addBlock = (contents: readonly TableEntry[]): Buffer => {
    const block = encodeBlock(contents);
    const handle = Buffer.from([...varintBytes(offset), ...varintBytes(block.length - TRAILER_BYTES)]);
    blocks.push(block);
    offset += block.length;
    return handle;
  };
  const data = addBlock(sorted);
  const handles = Buffer.concat([addBlock([]), addBlock([[sorted.at(-1)?.[0] ?? '', data]])]);
  const padding = Buffer.alloc(FOOTER_BYTES - MAGIC.length - handles.length);
  return Buffer.concat([...blocks, handles, padding, MAGIC]);
}

function readSize(cursor: Cursor): number {
  cursor.varint();
  if (cursor.high < 0 || cursor.pos > cursor.bytes.length) throw damaged('a length in it is damaged');
  return cursor.int64();
}

function readBlock(file: Buffer, start: number, size: number, maxBytes: number): Buffer {
  const end = start + size;
  if (end + TRAILER_BYTES > file.length) throw damaged(`the block at byte ${start} runs past the end`);
  if (file.readUInt32LE(end + 1) !== maskedCrc32c(file, start, end + 1)) {
    throw damaged(`the block at byte ${start} does not match its checksum`);
  }
  const stored = file.subarray(start, end);
  if (file[end] === UNCOMPRESSED) return stored;
  if (file[end] !== SNAPPY) throw damaged(`the block at byte ${start} has an unknown compression, ${file[end]}`);
  const { uncompress } = require('snappyjs') as typeof import('snappyjs');
  try {
    return uncompress(stored, Math.max(1, maxBytes));
  } catch (cause) {
    throw damaged(`the block at byte ${start} does not decompress: ${messageOf(cause)}`);
  }
}

/** An entry is three lengths, the part of its key that the last key lacks, and its value. Restart offsets end the block. */
function* entriesOf(block: Buffer): Generator<TableEntry> {
  const end = block.length < 4 ? -1 : block.length - 4 * (block.readUInt32LE(block.length - 4) + 1);
  if (end < 0) throw damaged('a block is too short for its restart offsets');
  const cursor = new Cursor(block);
  for (let key = ''; cursor.pos < end; ) {
    const [shared, unshared, valueLength] = [readSize(cursor), readSize(cursor), readSize(cursor)];
    const valueStart = cursor.pos + unshared;
    if (shared > key.length || valueStart + valueLength > end) throw damaged('an entry runs past its block');
    key = key.slice(0, shared) + block.toString('latin1', cursor.pos, valueStart);
    cursor.pos = valueStart + valueLength;
    yield [key, block.subarray(valueStart, cursor.pos)];
  }
}

/** With its trailer. No key shares a prefix with the last, so every entry is a place where a search can restart. */
function encodeBlock(entries: readonly TableEntry[]): Buffer {
  const restartCount = Math.max(1, entries.length);
  const tail = Buffer.alloc(4 * (restartCount + 1) + TRAILER_BYTES);
  let offset = 0;
  const encoded = entries.map(([key, value], index) => {
    const lengths = Buffer.from([0, ...varintBytes(key.length), ...varintBytes(value.length)]);
    const entry = Buffer.concat([lengths, Buffer.from(key, 'latin1'), value]);
    tail.writeUInt32LE(offset, 4 * index);
    offset += entry.length;
    return entry;
  });
  tail.writeUInt32LE(restartCount, 4 * restartCount);
  const block = Buffer.concat([...encoded, tail]);
  block.writeUInt32LE(maskedCrc32c(block, 0, block.length - 4), block.length - 4);
  return block;
}

function damaged(reason: string): TfwireError {
  return new TfwireError('input', reason);
}
