import { type Cursor, Wire } from '../../base/cursor.ts';
import { type Out, PackedText, spell } from '../../base/out.ts';
import type { Paint, Palette } from '../../base/palette.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { isUnknown } from '../binary/values.ts';
import { writeDouble, writeFloat } from './floats.ts';
import { writeBits, writeInteger } from './integers.ts';
import { writeEscaped } from './strings.ts';

/** Writes one value as text format spells it. */
export function writeScalar(out: Out, field: Field, value: Cursor): void {
  const { kind } = field;
  if (kind >= Kind.String) writeEscaped(out, value, value.start, value.end);
  else if (kind === Kind.Float) writeFloat(out, value.float());
  else if (kind === Kind.Double) writeDouble(out, value.double());
  else if (kind === Kind.Bool) out.text((value.low | value.high) === 0 ? 'false' : 'true');
  else if (field.wire !== Wire.Varint && isUnknown(field)) writeBits(out, field.wire, value);
  else if (kind === Kind.Enum) writeEnum(out, field, value);
  else writeInteger(out, kind, value);
}

/** The names of the enum values met so far, by the id of their field and by number. */
const enumTexts: (PackedText | undefined)[][] = [];

function writeEnum(out: Out, field: Field, value: Cursor): void {
  const text = enumTexts[field.id]?.[value.low] ?? learnEnum(field, value.low);
  if (text === undefined) writeInteger(out, Kind.Enum, value);
  else out.put(text);
}

function learnEnum({ id, enumNames }: Field, number: number): PackedText | undefined {
  const name = enumNames!.get(number);
  if (name === undefined) return undefined;
  const text = new PackedText(name);
  enumTexts[id] ??= [];
  enumTexts[id][number] = text;
  return text;
}

/** A number, a bool or an enum value as a string. */
export function spellScalar(field: Field, value: Cursor): string {
  return spell((out) => writeScalar(out, field, value));
}

export function paintFor(palette: Palette, kind: Kind): Paint {
  if (kind === Kind.String || kind === Kind.Bytes) return palette.string;
  return kind === Kind.Enum || kind === Kind.Bool ? palette.constant : palette.number;
}

/** What `paint` puts before and after a text, for values that go into the buffer without ever being a string. */
export function codesOf(paint: Paint): [before: string, after: string] {
  return paint('\0').split('\0') as [string, string];
}
