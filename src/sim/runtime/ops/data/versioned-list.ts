/** Sets one item and the length. */
interface Edit<T> {
  readonly position: number;
  readonly item: T;
  readonly length: number;
}

/**
 * A list that never changes, of which an edited version takes constant time to make. Versions share one array, which
 * holds whichever was last read, and each of the others remembers the edit that leads back to it.
 */
export class VersionedList<T> {
  private undo: { readonly from: VersionedList<T>; readonly edit: Edit<T> } | undefined = undefined;

  /** Takes over `shared`. `blank` fills the gap when an edit lengthens the list. */
  constructor(
    private readonly shared: T[],
    private readonly blank: T,
    private readonly editsSinceCopy = 0,
  ) {}

  /** Good only until another version is read or made. */
  get items(): readonly T[] {
    const stale: VersionedList<T>[] = [];
    for (let version: VersionedList<T> = this; version.undo; version = version.undo.from) stale.push(version);
    for (const version of stale.reverse()) {
      const { from, edit } = version.undo!;
      from.undo = { from: version, edit: this.apply(edit) };
      version.undo = undefined;
    }
    return this.shared;
  }

  edited(edit: Edit<T>): VersionedList<T> {
    const { items, blank, editsSinceCopy } = this;
    // An old version keeps every later edit alive, so the chain is cut once it is as long as a copy.
    if (editsSinceCopy > items.length) return new VersionedList(items.slice(), blank).edited(edit);
    const next = new VersionedList(this.shared, blank, editsSinceCopy + 1);
    this.undo = { from: next, edit: this.apply(edit) };
    return next;
  }

  /** Gives the edit that undoes this one. */
  private apply({ position, item, length }: Edit<T>): Edit<T> {
    const { shared, blank } = this;
    const inverse = { position, item: shared[position] ?? blank, length: shared.length };
    while (shared.length <= position) shared.push(blank);
    shared[position] = item;
    shared.length = length;
    return inverse;
  }
}
