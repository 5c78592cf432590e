/** Which input something is from: 0 for A, 1 for B. */
export type InputIndex = 0 | 1;

/** Something from A and its counterpart from B. One of them is missing if it has none. */
export type PairListener<T> = (a: T | undefined, b: T | undefined) => void;

interface Queue<T> {
  readonly side: InputIndex;
  readonly items: (T | undefined)[];
  next: number;
}

/**
 * Matches the items of two sequences by key, and those that share a key in order. Fed from both sides in turn, it holds
 * only what is out of step.
 */
export class Pairing<T> {
  private readonly waiting = new Map<string, Queue<T>>();

  constructor(private readonly onPair: PairListener<T>) {}

  add(side: InputIndex, key: string, item: T): void {
    const queue = this.waiting.get(key);
    if (!queue) this.waiting.set(key, { side, items: [item], next: 0 });
    else if (queue.side === side) queue.items.push(item);
    else {
      const other = queue.items[queue.next];
      queue.items[queue.next++] = undefined;
      if (queue.next === queue.items.length) this.waiting.delete(key);
      if (side === 0) this.onPair(item, other);
      else this.onPair(other, item);
    }
  }

  /** Whether an item of the other side is waiting for one from `side` with this key. */
  awaits(side: InputIndex, key: string): boolean {
    return this.waiting.get(key)?.side === 1 - side;
  }

  /** Hands over what found no counterpart. */
  finish(): void {
    for (const { side, items, next } of this.waiting.values()) {
      for (const item of items.slice(next)) this.onPair(side === 0 ? item : undefined, side === 0 ? undefined : item);
    }
    this.waiting.clear();
  }
}

/**
 * Pairs two streams of batches, with an `await` only between batches. `keyOf` gives undefined for an item that is to be
 * left out. Returns how many items each stream had.
 */
export async function pairStreams<T>(
  streams: readonly [AsyncIterable<Iterable<T>>, AsyncIterable<Iterable<T>>],
  keyOf: (item: T) => string | undefined,
  onPair: PairListener<T>,
): Promise<[number, number]> {
  const pairing = new Pairing(onPair);
  const readers = streams.map((stream) => ({
    batches: stream[Symbol.asyncIterator](),
    items: [][Symbol.iterator]() as Iterator<T>,
    count: 0,
    hasEnded: false,
  }));
  const [a, b] = readers as [(typeof readers)[0], (typeof readers)[0]];
  while (!a.hasEnded || !b.hasEnded) {
    const side = b.hasEnded || (!a.hasEnded && a.count <= b.count) ? 0 : 1;
    const reader = readers[side]!;
    const item = reader.items.next();
    if (item.done) {
      const batch = await reader.batches.next();
      reader.hasEnded = batch.done === true;
      if (!batch.done) reader.items = batch.value[Symbol.iterator]();
      continue;
    }
    const key = keyOf(item.value);
    if (key === undefined) continue;
    reader.count++;
    // With the other stream over, an item that nothing is waiting for need not be held.
    if (readers[1 - side]!.hasEnded && !pairing.awaits(side, key)) {
      onPair(side === 0 ? item.value : undefined, side === 0 ? undefined : item.value);
    } else pairing.add(side, key, item.value);
  }
  pairing.finish();
  return [a.count, b.count];
}
