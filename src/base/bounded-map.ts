/** A map that keeps the `limit` entries that were set last, and up to an eighth more. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  constructor(private readonly limit: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    super.set(key, value);
    // Many go at once, since an iterator steps over every entry that was deleted before it.
    if (this.size <= this.limit * 1.125) return this;
    for (const oldest of this.keys()) {
      if (this.size === this.limit) break;
      this.delete(oldest);
    }
    return this;
  }
}
