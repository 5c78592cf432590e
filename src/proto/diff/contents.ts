import { Cursor, Wire } from '../../base/cursor.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { type Piece, splitFields, unpack } from '../binary/pieces.ts';
import { spellScalar } from '../print/scalars.ts';
import { quote } from './show.ts';

/** What a parser would make of a message's fields: the values of each, by field index, and the unknown ones. */
interface Contents {
  readonly values: (Uint8Array[] | undefined)[];
  readonly unknown: Piece[];
}

const ZEROS = new Uint8Array(8);

export function contentsOf(type: MessageType, bytes: Uint8Array): Contents {
  const contents: Contents = { values: [], unknown: [] };
  const chosen: Field[] = [];
  const add = (field: Field, { value }: Piece) => {
    if (field.oneof >= 0) {
      const rival = chosen[field.oneof];
      if (rival && rival !== field) contents.values[rival.index] = undefined;
      chosen[field.oneof] = field;
    }
    contents.values[field.index] ??= [];
    contents.values[field.index]!.push(value);
  };
  for (const piece of splitFields(bytes)) {
    const field = type.find((piece.number << 3) | piece.wire);
    if (!field) {
      contents.unknown.push(piece);
    } else if (field.closed && !type.isMapEntry) {
      for (const item of unpack([piece], field)) {
        if (isListed(field, item.value)) add(field, item);
        else contents.unknown.push(item);
      }
    } else {
      add(field, piece);
    }
  }
  return contents;
}

/** A closed enum makes an unknown field of a number that it has no name for, and of a map entry that holds one. */
function isListed({ child, enumNames }: Field, value: Uint8Array): boolean {
  if (!child) return enumNames!.has(new Cursor(value).varint());
  const valueField = child.fields[1]!;
  return isListed(valueField, settled(valueField, contentsOf(child, value).values[1]) ?? zeroOf(valueField));
}

/** The one value of a field that may have come several times: messages merge, and of anything else the last counts. */
export function settled(field: Field, values: readonly Uint8Array[] = []): Uint8Array | undefined {
  return field.child && values.length > 1 ? Buffer.concat(values) : values.at(-1);
}

export function zeroOf({ wire }: Field): Uint8Array {
  return ZEROS.subarray(0, wire === Wire.Varint ? 1 : wire === Wire.Fixed32 ? 4 : wire === Wire.Fixed64 ? 8 : 0);
}

/** A map's entries by the spelling of their keys. */
export function entriesOf(
  type: MessageType,
  entries: readonly Uint8Array[],
): Map<string, Record<'key' | 'value', Uint8Array>> {
  const [keyField, valueField] = type.fields as [Field, Field];
  return new Map(
    entries.map((entry) => {
      const { values } = contentsOf(type, entry);
      const key = settled(keyField, values[0]) ?? zeroOf(keyField);
      return [spellKey(keyField, key), { key, value: settled(valueField, values[1]) ?? zeroOf(valueField) }];
    }),
  );
}

function spellKey(field: Field, key: Uint8Array): string {
  if (field.kind === Kind.String) return quote(key);
  const cursor = new Cursor(key);
  cursor.read(field.wire);
  return spellScalar(field, cursor);
}
