/** A map that forgets the entry that was set longest ago once it holds more than `limit`. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  /** A live iterator resumes where it stopped. A new one would step over every deleted entry again. */
  private oldest: Iterator<Key> | undefined;
  private setsSinceFull = 0;

  constructor(private readonly limit: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    super.set(key, value);
    if (this.size > this.limit) {
      this.oldest ??= this.keys();
      this.delete(this.oldest.next().value);
      this.setsSinceFull = 0;
    } else if (++this.setsSinceFull > this.limit) {
      // An iterator that stands still keeps every table that the map has since replaced.
      this.oldest = undefined;
    }
    return this;
  }
}
