import { type Scanner, WORD_BYTES } from './scanner.ts';

interface Name<T> {
  readonly spelling: Uint8Array;
  /** Each whole four bytes of the spelling. */
  readonly words: readonly number[];
  readonly meaning: T;
  /** Another name with the same first letter. */
  readonly next: Name<T> | undefined;
}

/** Finds the names of fields or enum values in the text without making a string of them. */
export class NameTable<T> {
  /** The length of the name that `at` last found. */
  length = 0;
  private readonly byFirstByte: (Name<T> | undefined)[] = new Array(32).fill(undefined);
  private readonly byName: ReadonlyMap<string, T>;

  /** Of two equal names, the later one counts. `closer` is what must follow a name, such as its closing quote. */
  constructor(names: readonly (readonly [string, T])[], closer: string) {
    this.byName = new Map(names);
    for (const [name, meaning] of this.byName) {
      if (!/^\w+$/.test(name)) continue;
      const spelling = Buffer.from(name + closer);
      const slot = spelling[0]! & 31;
      const words = Array.from({ length: spelling.length >> 2 }, (_, index) => spelling.readInt32LE(4 * index));
      this.byFirstByte[slot] = { spelling, words, meaning, next: this.byFirstByte[slot] };
    }
  }

  /** Only finds a name that is a plain word. */
  at({ bytes, view, end }: Scanner, pos: number): T | undefined {
    for (let name = this.byFirstByte[bytes[pos]! & 31]; name !== undefined; name = name.next) {
      const { spelling, words } = name;
      const { length } = spelling;
      if (pos + length > end) continue;
      let same = 0;
      while (same + 4 <= length && words[same >> 2] === view.getInt32(pos + same, true)) same += 4;
      if (same + 4 <= length) continue;
      while (same < length && spelling[same] === bytes[pos + same]) same++;
      if (same < length || WORD_BYTES[bytes[pos + length]!] !== 0) continue;
      this.length = length;
      return name.meaning;
    }
    return undefined;
  }

  get(name: string): T | undefined {
    return this.byName.get(name);
  }
}
