import type { Position } from '../../base/position.ts';
import { JsonScanner } from './json-scanner.ts';
import { MessageText } from './message-text.ts';
import { Char, type FieldPosition } from './scanner.ts';
import type { SourceFormat } from './source-format.ts';
import { TextScanner } from './text-scanner.ts';

/**
 * Where a field is written in text that parses. `path` holds field names in either spelling, list indexes and map
 * keys, as in `['faults', 2, 'at_step']`. A field that is not written gives the nearest one around it that is.
 */
export function locateField(source: string, format: SourceFormat, path: readonly (string | number)[]): Position {
  const text = MessageText.of(source);
  const scanner = format === 'json' ? new JsonScanner() : new TextScanner();
  scanner.reset(text.bytes, text.start, text.end);
  if (format === 'json') scanner.peek();
  const root: FieldPosition = { name: '', start: scanner.pos, valueStart: scanner.pos };

  const partsOf = (entry: FieldPosition): FieldPosition[] => {
    const parts: FieldPosition[] = [];
    scanner.pos = entry.valueStart;
    if (entry === root) scanner.skipMessage((part) => parts.push(part));
    else scanner.skipValue(0, (part) => parts.push(part));
    return parts;
  };
  const valueForKey = (entry: FieldPosition, key: string) => {
    const parts = partsOf(entry);
    const written = parts.find(({ name }) => name === 'key');
    if (!written) return [];
    partsOf(written);
    return scanner.textFrom(written.valueStart).slice(1, -1) === key
      ? parts.filter(({ name }) => name === 'value')
      : [];
  };
  const fold = (name: string) => name.replaceAll('_', '').toLowerCase();

  let found = [root];
  for (const step of path) {
    // Text format may give a list as several fields, as one in brackets, or both.
    const items = found.flatMap((each) =>
      each !== root && text.bytes[each.valueStart] === Char.OpenBracket ? partsOf(each) : each,
    );
    let next =
      typeof step === 'number' ? items.slice(step, step + 1) : items.flatMap((item) => valueForKey(item, step));
    if (next.length === 0 && typeof step === 'string')
      next = partsOf(found[0]!).filter(({ name }) => fold(name) === fold(step));
    if (next.length === 0) break;
    found = next;
  }
  return text.positionAt(found[0]!.start);
}
