import { Cursor, Wire } from '../../base/cursor.ts';
import type { MessageType } from '../../schema/message-type.ts';

export type Problem =
  | 'tag-cut'
  | 'tag-long'
  | 'number-zero'
  | 'wire-type'
  | 'value-cut'
  | 'varint-long'
  | 'length-long'
  | 'payload-cut'
  | 'packed-cut'
  | 'group-open'
  | 'group-end'
  | 'utf8'
  | 'nesting'
  | 'unknown';

/** A message on the way to some damage: where it starts, and the tag of the field that leads on, or its early end. */
export interface Enclosure {
  readonly type: MessageType;
  readonly start: number;
  readonly at: number;
}

export interface Damage {
  readonly problem: Problem;
  /** Every byte before this can be walked. */
  readonly intact: number;
  /** Where the message around the damage ends. */
  readonly end: number;
  /** The innermost message first. */
  readonly trail: Enclosure[];
}

/** Whether the trouble is only that the input stops too soon, so that every message around the damage is cut too. */
export function isCut({ problem, end, trail }: Damage, bytes: Uint8Array): boolean {
  if (end < bytes.length || !['tag-cut', 'value-cut', 'payload-cut', 'group-open'].includes(problem)) return false;
  const cursor = new Cursor(bytes);
  return trail.slice(1).every(({ at }) => {
    cursor.pos = at;
    return (cursor.varint() & 7) === Wire.StartGroup || cursor.varint() > end - cursor.pos;
  });
}
