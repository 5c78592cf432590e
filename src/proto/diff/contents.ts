import { Cursor, Wire } from '../../base/cursor.ts';
import { Kind, type Layout, type Slot } from '../../schema/message-type.ts';
import { type Piece, splitFields, unpack } from '../binary/pieces.ts';
import { spellScalar } from '../print/scalars.ts';
import { quote } from './show.ts';

/** What a parser would make of a message's fields: the values of each, by slot index, and the unknown ones. */
interface Contents {
  readonly values: (Uint8Array[] | undefined)[];
  readonly unknown: Piece[];
}

const ZEROS = new Uint8Array(8);

export function contentsOf(layout: Layout, bytes: Uint8Array): Contents {
  const contents: Contents = { values: [], unknown: [] };
  const chosen: Slot[] = [];
  const add = (slot: Slot, { value }: Piece) => {
    if (slot.oneof >= 0) {
      const rival = chosen[slot.oneof];
      if (rival && rival !== slot) contents.values[rival.index] = undefined;
      chosen[slot.oneof] = slot;
    }
    contents.values[slot.index] ??= [];
    contents.values[slot.index]!.push(value);
  };
  for (const piece of splitFields(bytes)) {
    const slot = layout.find((piece.number << 3) | piece.wire);
    if (!slot) {
      contents.unknown.push(piece);
    } else if (slot.closed && !layout.isMapEntry) {
      for (const item of unpack([piece], slot)) {
        if (isListed(slot, item.value)) add(slot, item);
        else contents.unknown.push(item);
      }
    } else {
      add(slot, piece);
    }
  }
  return contents;
}

/** A closed enum makes an unknown field of a number that it has no name for, and of a map entry that holds one. */
function isListed({ child, enumNames }: Slot, value: Uint8Array): boolean {
  if (!child) return enumNames!.has(new Cursor(value).varint());
  const valueSlot = child.slots[1]!;
  return isListed(valueSlot, settled(valueSlot, contentsOf(child, value).values[1]) ?? zeroOf(valueSlot));
}

/** The one value of a field that may have come several times: messages merge, and of anything else the last counts. */
export function settled(slot: Slot, values: readonly Uint8Array[] = []): Uint8Array | undefined {
  return slot.child && values.length > 1 ? Buffer.concat(values) : values.at(-1);
}

export function zeroOf({ wire }: Slot): Uint8Array {
  return ZEROS.subarray(0, wire === Wire.Varint ? 1 : wire === Wire.Fixed32 ? 4 : wire === Wire.Fixed64 ? 8 : 0);
}

/** A map's entries by the spelling of their keys. */
export function entriesOf(
  layout: Layout,
  entries: readonly Uint8Array[],
): Map<string, Record<'key' | 'value', Uint8Array>> {
  const [keySlot, valueSlot] = layout.slots as [Slot, Slot];
  return new Map(
    entries.map((entry) => {
      const { values } = contentsOf(layout, entry);
      const key = settled(keySlot, values[0]) ?? zeroOf(keySlot);
      return [spellKey(keySlot, key), { key, value: settled(valueSlot, values[1]) ?? zeroOf(valueSlot) }];
    }),
  );
}

function spellKey(slot: Slot, key: Uint8Array): string {
  if (slot.kind === Kind.String) return quote(key);
  const cursor = new Cursor(key);
  cursor.read(slot.wire);
  return spellScalar(slot, cursor);
}
