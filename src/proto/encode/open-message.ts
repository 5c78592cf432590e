import { type Field, UNTYPED } from '../../schema/message-type.ts';
import type { WireWriter } from './writer.ts';

/** A message that is being written. There is one for each level, used again for every message at that level. */
export class OpenMessage {
  type = UNTYPED;
  /** Where its contents start in the output, and where it opens in the text. */
  start = 0;
  textStart = 0;
  /** Differs for each message at this level. An element of `givenIn` or `chosenIn` counts only if it equals this. */
  serial = 0;
  /** By field index, and by oneof. */
  givenIn = new Float64Array(0);
  chosenIn = new Float64Array(0);
  /** By field index, how many items a list has so far. */
  counts = new Float64Array(0);
  /** The field being read, and where its name is in the text. */
  field: Field | undefined = undefined;
  nameStart = 0;
  /** The last field that was written. */
  last: Field | undefined = undefined;
  isUnordered = false;
  hasSplitList = false;
  /** Where the tag and the contents of an unfinished packed list start, or -1. */
  packedTag = -1;
  packedStart = 0;
  /** Fields given by number come last. They start here, or -1, until a named field makes them wait in `waiting`. */
  numberedStart = -1;
  waiting: WireWriter | undefined = undefined;
  /** For a map's entry, where its key is in the text, or -1. */
  keyStart = -1;
}
