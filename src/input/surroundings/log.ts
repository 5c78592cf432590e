// Logs with a message on many of their lines, which are read a line at a time however long they are.
import type { ByteSource } from '../../base/byte-source.ts';
import { isMessage } from '../pasted/expectation.ts';
import { type LineStream, peekLines, streamLines } from '../pasted/line-source.ts';
import { DUMP_TITLE, Flaw, type Reading } from '../pasted/reading.ts';
import type { ValueSearch } from './candidates.ts';
import { findDescriptions } from './descriptions.ts';
import { findValues } from './values.ts';

/** A shorter text is searched as a whole, which also finds the values that are wrapped over lines. */
const LONG_LOG_BYTES = 256 * 1024;
const MAX_SEARCHED_LINES = 2000;

/** Undefined, with `source` unread, unless two of the opening lines have a message in the same place. */
export function readLog(source: ByteSource, search: ValueSearch): LineStream | undefined {
  let first: Reading | undefined;
  let searched = 0;
  for (const line of peekLines(source)) {
    const found = line.length < LONG_LOG_BYTES ? messageOn(line, search) : undefined;
    if (found && found.slot === first?.slot) {
      const like = first;
      return streamLines(source, found, (each) => {
        const values = findValues(each, { ...search, like });
        return values instanceof Flaw ? values : (values?.parts ?? []);
      });
    }
    first = found ?? first;
    if (!found && source.peek(LONG_LOG_BYTES).length < LONG_LOG_BYTES) break;
    if (++searched === MAX_SEARCHED_LINES || line.length >= LONG_LOG_BYTES) break;
  }
  return undefined;
}

function messageOn(line: string, search: ValueSearch): Reading | undefined {
  // A line that is all one value, or an item of a list, may be a piece of a longer one.
  if (/^(?:[\w+/-]+=*|[\da-f ,x]+|b?['"].*['"],? ?\+?)$/i.test(line.replace(/^[\s[(]+/, ''))) return undefined;
  if (findDescriptions(line, search.expectation).some((each) => !each.isSlight)) return undefined;
  const found = findValues(line, search);
  if (!found || found instanceof Flaw || found.title.startsWith(DUMP_TITLE)) return undefined;
  return isMessage(found, search.expectation) ? found : undefined;
}
