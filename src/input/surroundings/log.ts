// Logs with a message on many of their lines, which are read a line at a time however long they are.
import { isDeepStrictEqual } from 'node:util';
import type { ByteSource } from '../../base/bytes.ts';
import { withLineFeeds } from '../../base/position.ts';
import { isMessage } from '../pasted/expectation.ts';
import { type LineStream, peekLines, streamLines } from '../pasted/line-source.ts';
import { DUMP_TITLE, Flaw, type Reading } from '../pasted/reading.ts';
import type { ValueSearch } from './candidates.ts';
import { findDescriptions } from './descriptions.ts';
import { withoutMargins } from './margins.ts';
import { findValues } from './values.ts';

/** Less than this is searched as a whole too, which finds the values that are wrapped over lines. */
const LONG_LOG_BYTES = 256 * 1024;
const MAX_SEARCHED_LINES = 2000;

/** Undefined, with `source` unread, unless two of the opening lines have a message in the same place. */
export function readLog(source: ByteSource, search: ValueSearch): LineStream | undefined {
  let like: Reading | undefined;
  let searched = 0;
  let hasOtherLines = false;
  const read = (line: string) => {
    const values = findValues(line, { ...search, like });
    return values instanceof Flaw ? values : (values?.parts ?? []);
  };
  for (const line of peekLines(source)) {
    if (++searched > MAX_SEARCHED_LINES || line.length >= LONG_LOG_BYTES) break;
    const found = messageOn(line, search);
    if (found && found.slot === like?.slot)
      return !hasOtherLines || isLineByLine(source.peek(1), search, read)
        ? streamLines(source, found, read)
        : undefined;
    like = found ?? like;
    hasOtherLines ||= !found;
  }
  return undefined;
}

/** Whether the lines that have `arrived` hold the same messages one by one as they do together. */
function isLineByLine(arrived: Buffer, search: ValueSearch, read: (line: string) => readonly Buffer[] | Flaw): boolean {
  if (arrived.length >= LONG_LOG_BYTES) return true;
  const text = withLineFeeds(arrived.toString('latin1', 0, arrived.lastIndexOf('\n') + 1));
  if (isDescribed(text, search)) return false;
  const together = findValues(text, search);
  const apart = text.split('\n').flatMap<Buffer | Flaw>(read);
  return together !== undefined && !(together instanceof Flaw) && isDeepStrictEqual(together.parts, apart);
}

function isDescribed(text: string, { expectation }: ValueSearch): boolean {
  return findDescriptions(withoutMargins(text), expectation).some((each) => !each.isSlight);
}

function messageOn(line: string, search: ValueSearch): Reading | undefined {
  // A line that is all one value, or an item of a list, may be a piece of a longer one.
  if (/^(?:[\w+/-]+=*|[\da-f ,x]+|b?['"].*['"],? ?\+?)$/i.test(line.replace(/^[\s[(]+/, ''))) return undefined;
  if (isDescribed(line, search)) return undefined;
  const found = findValues(line, search);
  if (!found || found instanceof Flaw || found.title.startsWith(DUMP_TITLE)) return undefined;
  return isMessage(found, search.expectation) ? found : undefined;
}
