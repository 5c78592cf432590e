import { type Position, positionAt, withLineFeeds } from '../../base/position.ts';
import { type Entry, type Node, outline, type SourceFormat } from './outline.ts';

/**
 * Where a field is written in text that parses. `path` holds field names in either spelling, list indexes and map
 * keys, as in `['faults', 2, 'at_step']`. A field that is not written gives the nearest one around it that is.
 */
export function locateField(source: string, format: SourceFormat, path: readonly (string | number)[]): Position {
  const text = withLineFeeds(source.replace(/^\ufeff/, ''));
  const fold = (name: string) => name.replaceAll('_', '').toLowerCase();
  const entryIn = ({ entries = [] }: Node, name: string) => [...entries].find((entry) => entry.name === name);
  const root = outline(text, format);
  let found: readonly Pick<Entry, 'start' | 'value'>[] = [{ start: root.start, value: root }];

  for (const step of path) {
    // Text format may give a list as several fields, as one in brackets, or both.
    const elements = found.flatMap((each) =>
      each.value.items ? Array.from(each.value.items, (value) => ({ start: value.start, value })) : each,
    );
    let next: typeof found;
    if (typeof step === 'number') {
      next = elements.slice(step, step + 1);
    } else {
      next = elements.flatMap(({ value }) => {
        const key = entryIn(value, 'key')?.value;
        return key && text.slice(key.start + 1, key.end - 1) === step ? (entryIn(value, 'value') ?? []) : [];
      });
      if (next.length === 0)
        next = [...(found[0]!.value.entries ?? [])].filter(({ name }) => fold(name) === fold(step));
    }
    if (next.length === 0) break;
    found = next;
  }
  return positionAt(text, found[0]!.start);
}
