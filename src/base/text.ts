// Controls, line separators and bidirectional overrides: everything that can move a cursor or reorder a line.
// biome-ignore lint/suspicious/noControlCharactersInRegex: \p{Cc} takes longer to compile than a small message to print.
const UNPRINTABLE = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Escapes whatever in `text` could act on a terminal. The escapes are also valid inside a JSON string. */
export function printable(text: string): string {
  // Replacing by a function is slow even where nothing matches.
  if (text.search(UNPRINTABLE) < 0) return text;
  return text.replace(UNPRINTABLE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** JSON in which nothing could act on a terminal. */
export function printableJson(value: unknown): string {
  return printable(JSON.stringify(value));
}

/** In UTC, to the millisecond. */
export function formatTimeOfDay(epochMs: number): string {
  return new Date(epochMs).toISOString().slice(11, 23);
}

/** Groups thousands. `toLocaleString` would load ICU data, which costs more than most commands do. */
export function formatCount(count: number | bigint): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** "1 item", "1,200 items". */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}

/** "512 B", "1.5 MiB". */
export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** "worker 3", or "workers 0-2, 5". The indexes are in order. */
export function formatWorkers(indexes: readonly number[]): string {
  const runs: { first: number; last: number }[] = [];
  for (const index of indexes) {
    const run = runs.at(-1);
    if (run?.last === index - 1) run.last = index;
    else runs.push({ first: index, last: index });
  }
  const list = runs.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(', ');
  return `${indexes.length === 1 ? 'worker' : 'workers'} ${list}`;
}
