import { Cursor, Wire } from '../../base/cursor.ts';
import { capture, Out, spell } from '../../base/out.ts';
import { plural } from '../../base/text.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { Piece } from '../binary/pieces.ts';
import { formatMessage } from '../print/printer.ts';
import { writeEscaped } from '../print/strings.ts';
import type { Sides } from './difference.ts';

const SHOWN_BYTES = 48;
const SHOWN_CHARACTERS = 100;
const LARGEST_SHOWN_MESSAGE = 4096;

export function quote(bytes: Uint8Array): string {
  if (bytes.length <= 4 * SHOWN_BYTES) return spell((out) => writeEscaped(out, new Cursor(bytes), 0, bytes.length));
  return capture((sink) => {
    const out = new Out(sink);
    writeEscaped(out, new Cursor(bytes), 0, bytes.length);
    out.flush();
  });
}

/** Two strings. Long ones are cut down to the part where they first differ. */
export function showBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): Sides {
  let same = 0;
  while (a && b && same < a.length && a[same] === b[same]) same++;
  const start = same < SHOWN_BYTES - 8 ? 0 : same - 8;
  const show = (bytes: Uint8Array) => {
    const part = bytes.subarray(start, start + SHOWN_BYTES);
    if (part.length === bytes.length) return quote(bytes);
    const cut = `${start > 0 ? '...' : ''}${quote(part)}${start + part.length < bytes.length ? '...' : ''}`;
    return `${cut} (${plural(bytes.length, 'byte')}${start > 0 ? `, shown from ${start}` : ''})`;
  };
  return { a: a && show(a), b: b && show(b) };
}

/** A message on one line. */
export function showMessage(type: MessageType, bytes: Uint8Array): string {
  if (bytes.length === 0) return '{}';
  if (type.isMapEntry || bytes.length > LARGEST_SHOWN_MESSAGE) return `{ ${plural(bytes.length, 'byte')} }`;
  const line = formatMessage(type, bytes, { format: 'text' }).replace(/\n */g, ' ');
  return `{ ${line.length > SHOWN_CHARACTERS ? `${line.slice(0, SHOWN_CHARACTERS)}...` : line} }`;
}

export function showUnknown({ wire, value }: Piece): string {
  if (wire === Wire.Length) return showBytes(value, undefined).a!;
  if (wire === Wire.StartGroup) return `a group of ${showBytes(value, undefined).a}`;
  if (wire !== Wire.Varint) return `0x${Buffer.from(value).reverse().toString('hex')}`;
  const cursor = new Cursor(value);
  cursor.varint();
  return String((BigInt(cursor.high >>> 0) << 32n) + BigInt(cursor.low >>> 0));
}
