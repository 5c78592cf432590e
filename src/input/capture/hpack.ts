// HPACK for a listener who may have missed the start of the connection. hpack.js reads the numbers and strings, and has
// the static table. Its dynamic table is not used, since that refuses an index to an entry it never saw.
import { BoundedMap } from '../../base/bounded-map.ts';
import { type GrpcHeaders, grpcHeadersOf } from './grpc-headers.ts';

interface Header {
  /** Either is undefined when it comes from an entry that was added before the capture began. */
  readonly name: string | undefined;
  readonly value: string | undefined;
}

interface Decoder {
  push(bytes: Buffer): void;
  isEmpty(): boolean;
  decodeBit(): number;
  decodeInt(): number;
  decodeStr(): Buffer | number[];
}

const library = require('hpack.js') as { decoder: { create(): Decoder }; 'static-table': { table: readonly Header[] } };
const STATIC_TABLE = library['static-table'].table;

/** Entries are kept past their eviction, which does no harm, since no sender refers to one that it has evicted. */
const MAX_TABLE_BYTES = 64 * 1024;
const ENTRY_OVERHEAD_BYTES = 32;
const MAX_CACHED_BLOCK_BYTES = 512;
const UNKNOWN: Header = { name: undefined, value: undefined };

export class HeaderDecoder {
  /** Oldest first. */
  private table: Header[] = [];
  private tableBytes = 0;
  /** A client sends the same few blocks again and again. They mean the same until the table changes. */
  private readonly decoded = new BoundedMap<string, GrpcHeaders>(32);

  /** Call it when a header block may have been missed, since that shifts every index. */
  forget(): void {
    this.table = [];
    this.tableBytes = 0;
    this.decoded.clear();
  }

  /** Undefined for a block that is not valid. */
  decode(block: Buffer): GrpcHeaders | undefined {
    const key = block.length <= MAX_CACHED_BLOCK_BYTES ? block.toString('latin1') : undefined;
    const cached = key === undefined ? undefined : this.decoded.get(key);
    if (cached) return cached;
    const newest = this.table.at(-1);
    const headers = new Map<string, string>();
    const decoder = library.decoder.create();
    decoder.push(block);
    try {
      while (!decoder.isEmpty()) {
        const { name = '', value } = this.next(decoder);
        if (value !== undefined) headers.set(name, value);
      }
    } catch {
      this.forget();
      return undefined;
    }
    const result = grpcHeadersOf(headers);
    if (this.table.at(-1) !== newest) this.decoded.clear();
    else if (key !== undefined) this.decoded.set(key, result);
    return result;
  }

  private next(decoder: Decoder): Header {
    if (decoder.decodeBit()) return this.entry(decoder.decodeInt());
    const isKept = decoder.decodeBit();
    const isResize = !isKept && decoder.decodeBit();
    if (isResize) {
      decoder.decodeInt();
      return UNKNOWN;
    }
    // The bit that says "never index this".
    if (!isKept) decoder.decodeBit();
    const text = () => Buffer.from(decoder.decodeStr()).toString('latin1');
    const index = decoder.decodeInt();
    const header = { name: index === 0 ? text() : this.entry(index).name, value: text() };
    if (isKept) this.keep(header);
    return header;
  }

  private entry(index: number): Header {
    if (index < 1) throw new RangeError('index 0');
    return STATIC_TABLE[index - 1] ?? this.table[this.table.length - (index - STATIC_TABLE.length)] ?? UNKNOWN;
  }

  private keep(header: Header): void {
    const sizeOf = ({ name = '', value = '' }: Header) => name.length + value.length + ENTRY_OVERHEAD_BYTES;
    this.table.push(header);
    this.tableBytes += sizeOf(header);
    while (this.tableBytes > MAX_TABLE_BYTES) this.tableBytes -= sizeOf(this.table.shift()!);
  }
}
