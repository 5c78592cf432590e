import { bufferView } from '../../base/bytes.ts';
import { Cursor, Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { formatCount, plural } from '../../base/text.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { itemPath } from '../path/syntax.ts';
import { type Damage, type Enclosure, isCut } from './damage.ts';
import { Validation } from './validation.ts';
import { partOfEntry, singleValueOf, type Value, wholeMessage } from './values.ts';

const WIRE_NAMES: readonly string[] = [
  'a varint',
  'an 8-byte number',
  'length-delimited bytes',
  'a group',
  'the end of a group',
  'a 4-byte number',
];

export interface DamageReport {
  readonly offset: number;
  /** Such as `worker_log[2].step`. Empty when the damage lies between the fields of the outermost message. */
  readonly path: string;
  /** What was wanted, and what came. */
  readonly reason: string;
}

/** Puts the damage that a validation found into words. Nothing here needs to be quick. */
export function describeDamage(validation: Validation): DamageReport {
  const damage = validation.damage!;
  const cursor = new Cursor(validation.bytes, validation.cursor.groups);
  const steps = damage.trail.filter(({ at }) => at < damage.end);
  const hasField = !['tag-cut', 'tag-long', 'number-zero', 'wire-type', 'group-end'].includes(damage.problem);
  const way = steps.slice(hasField ? 0 : 1).reverse();
  const names = way.map((step) => nameOf(cursor, step));
  // Nothing has a path inside a map entry whose key cannot be read, or inside a field of the wrong wire type.
  const last = way.findIndex(({ type }, depth) =>
    way[depth + 1]?.type.isMapEntry
      ? !names[depth]!.endsWith(']')
      : type.fields.some(({ number }) => String(number) === names[depth]),
  );
  if (last >= 0) names.length = last + 1;
  const offset = damage.problem === 'packed-cut' ? damage.intact : steps[0]!.at;
  return { offset, path: joinPath(names), reason: reasonFor(cursor, damage, steps[0]!) };
}

/** Joins field names with dots, keeping only the ends of a path that is past the limit of nesting. */
export function joinPath(names: readonly string[]): string {
  const parts = names.filter(Boolean);
  return parts.length > MAX_NESTING ? `${parts.slice(0, 5).join('.')}...${parts.slice(-5).join('.')}` : parts.join('.');
}

/** Why a tag is no field of `type`. */
export function whyUnknown(type: MessageType, tag: number): string {
  const number = tag >>> 3;
  const field = type.fields.find((each) => each.number === number);
  if (!field && type.isRetired(number))
    return `field ${number} is a retired field, which ${type.shortName} no longer has`;
  if (!field) return `${type.shortName} has no field ${number}`;
  if (type.find(tag)) return `field ${number} (${field.name}) holds a number that its enum does not list`;
  return `field ${number} (${field.typeName} ${field.name}) came as ${WIRE_NAMES[tag & 7]}`;
}

function nameOf(cursor: Cursor, { type, start, at }: Enclosure): string {
  cursor.pos = at;
  const tag = cursor.varint();
  const field = type.find(tag);
  if (!field) return type.isMapEntry ? '' : String(tag >>> 3);
  if (type.isMapEntry) return '';
  if (field.isMap) {
    const length = cursor.varint() >>> 0;
    const key = length > 0 ? keyOfEntry(field, cursor.bytes.subarray(cursor.pos, cursor.pos + length)) : undefined;
    return key ? itemPath(field.name, key) : field.name;
  }
  if (!field.repeated || field.kind < Kind.String) return field.name;
  return itemPath(field.name, countBefore(cursor, type, field, start, at));
}

function countBefore(cursor: Cursor, type: MessageType, field: Field, start: number, at: number): number {
  let count = 0;
  for (cursor.pos = start; cursor.pos < at; ) {
    const tag = cursor.varint();
    cursor.read(tag & 7);
    if (type.find(tag) === field) count++;
  }
  return count;
}

/** The key in the contents of a map entry, unless damage comes before it. */
export function keyOfEntry(map: Field, contents: Uint8Array): Value | undefined {
  const entry = map.child!;
  const whole = new Validation(entry, contents);
  const { damage } = whole;
  if (!damage) return partOfEntry(wholeMessage(whole), 0);
  const before = new Validation(entry, contents.subarray(0, damage.trail.at(-1)!.at));
  return before.damage ? undefined : singleValueOf(wholeMessage(before), entry.fields[0]!);
}

function reasonFor(cursor: Cursor, damage: Damage, { type, at }: Enclosure): string {
  const { bytes } = cursor;
  cursor.pos = at;
  const tag = cursor.varint();
  const afterTag = cursor.pos;
  const seen = `0x${bufferView(bytes, at, Math.min(afterTag, damage.end)).toString('hex')}`;
  const ends = `${isCut(damage, bytes) ? 'the data' : 'the message around it'} ends`;
  const length = cursor.varint() >>> 0;
  const after = (start: number) => (damage.end > start ? `after ${formatCount(damage.end - start)}` : 'there');
  switch (damage.problem) {
    case 'tag-cut':
      return `wanted a field tag, but ${ends} in the middle of it`;
    case 'tag-long':
      return `wanted a field tag of at most 32 bits, but got ${seen}`;
    case 'number-zero':
      return `wanted a field tag, but got ${seen}, and no field has the number 0`;
    case 'wire-type':
      return `wanted a field tag, but got ${seen}, and there is no wire type ${tag & 7}`;
    case 'group-end':
      return `wanted a field tag, but got ${seen}, which closes a group ${tag >>> 3} that is not open`;
    case 'group-open':
      return `wanted the end of this group, but ${ends} first`;
    case 'value-cut': {
      const wanted = (tag & 7) === Wire.Length ? 'a length' : WIRE_NAMES[tag & 7];
      return `wanted ${wanted}, but ${ends} ${damage.end > afterTag ? `after ${plural(damage.end - afterTag, 'byte')}` : 'there'}`;
    }
    case 'varint-long':
      return 'wanted a varint, but it runs on for more than 10 bytes';
    case 'length-long':
      return 'wanted a length, but got one past the limit of 2 GiB';
    case 'payload-cut':
      return `wanted ${plural(length, 'byte')}, but ${ends} ${after(cursor.pos)}`;
    case 'packed-cut':
      return `wanted whole ${type.find(tag)!.typeName} values, but ${plural(damage.end - damage.intact, 'byte is', 'bytes are')} left over`;
    case 'utf8': {
      const valid = validUtf8Length(bufferView(bytes, cursor.pos, cursor.pos + length));
      const where = valid === 0 ? 'at its start' : `after ${plural(valid, 'good byte')}`;
      return `wanted UTF-8 text, but got 0x${bytes[cursor.pos + valid]!.toString(16)} ${where}`;
    }
    case 'nesting':
      return `messages are nested deeper than the limit of ${MAX_NESTING}`;
    case 'unknown':
      return `unknown field: ${whyUnknown(type, tag)}`;
  }
}

/** Decoding replaces what is not UTF-8, so the first difference after a round trip is in the first bad character. */
function validUtf8Length(text: Buffer): number {
  const again = Buffer.from(text.toString());
  const differs = text.findIndex((byte, index) => byte !== again[index]);
  let start = differs < 0 ? text.length : differs;
  while ((again[start]! & 0xc0) === 0x80) start--;
  return start;
}
