import { type Scanner, WORD_BYTES } from './scanner.ts';

class Name<T> {
  /** The spelling four bytes at a time. The last four may overlap those before them. */
  private readonly words: number[] = [];
  readonly length: number;
  /** The name that came after this one last time. Machines write fields in the same order again and again. */
  follower: Name<T> = this;

  constructor(
    readonly spelling: Buffer,
    readonly meaning: T,
  ) {
    const { length } = spelling;
    this.length = length;
    for (let at = 0; length >= 4 && at < length; at += 4)
      this.words.push(spelling.readInt32LE(Math.min(at, length - 4)));
  }

  isAt({ bytes, view, end }: Scanner, pos: number): boolean {
    const { length, words } = this;
    if (pos + length > end || WORD_BYTES[bytes[pos + length]!] !== 0) return false;
    if (length < 4) {
      for (let at = 0; at < length; at++) if (bytes[pos + at] !== this.spelling[at]) return false;
      return true;
    }
    const last = words.length - 1;
    for (let index = 0; index < last; index++) if (view.getInt32(pos + 4 * index, true) !== words[index]) return false;
    return view.getInt32(pos + length - 4, true) === words[last];
  }
}

/** Finds the names of fields or enum values in the text without making a string of them. */
export class NameTable<T> {
  private readonly byName: ReadonlyMap<string, T>;
  /** By the low five bits of the first letter. */
  private readonly byInitial: Name<T>[][] = Array.from({ length: 32 }, () => []);
  private found = new Name(Buffer.from('\0'), undefined as T);

  /** Of two equal names, the later one counts. `closer` is what must follow a name, such as its closing quote. */
  constructor(names: readonly (readonly [string, T])[], closer: string) {
    this.byName = new Map(names);
    for (const [name, meaning] of this.byName) {
      if (/^\w+$/.test(name))
        this.byInitial[name.charCodeAt(0) & 31]!.push(new Name(Buffer.from(name + closer), meaning));
    }
  }

  /** Moves the scanner past the name at `pos`, if that is a plain word and in the table. */
  take(scanner: Scanner, pos: number): T | undefined {
    let name: Name<T> | undefined = this.found.follower;
    if (!name.isAt(scanner, pos)) name = this.search(scanner, pos);
    if (name?.meaning === undefined) return undefined;
    this.found = name;
    scanner.pos = pos + name.length;
    return name.meaning;
  }

  private search(scanner: Scanner, pos: number): Name<T> | undefined {
    for (const name of this.byInitial[scanner.bytes[pos]! & 31]!) {
      if (!name.isAt(scanner, pos)) continue;
      this.found.follower = name;
      return name;
    }
    return undefined;
  }

  get(name: string): T | undefined {
    return this.byName.get(name);
  }
}
