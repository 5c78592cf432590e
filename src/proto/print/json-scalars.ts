import type { Cursor } from '../../base/cursor.ts';
import type { Out } from '../../base/out.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { writeFloat32 } from '../../tensor/core/float-text.ts';
import { writeScalar } from './scalars.ts';
import { writeBase64, writeJsonString } from './strings.ts';

const QUOTE = 0x22;

/** Writes one value as ProtoJSON spells it. */
export function writeJsonScalar(out: Out, field: Field, value: Cursor): void {
  const { kind } = field;
  if (kind === Kind.String) writeJsonString(out, value);
  else if (kind === Kind.Float || kind === Kind.Double) {
    const number = kind === Kind.Float ? value.float() : value.double();
    if (!Number.isFinite(number)) out.text(`"${number}"`);
    else if (kind === Kind.Float) writeFloat32(out, number);
    else out.text(Object.is(number, -0) ? '-0' : String(number));
  } else if (kind === Kind.Enum && field.typeName === 'google.protobuf.NullValue') out.text('null');
  else if (kind === Kind.Bool || (kind < Kind.Int64 && !field.enumNames?.has(value.low)))
    writeScalar(out, field, value);
  else {
    out.byte(QUOTE);
    if (kind === Kind.Bytes) writeBase64(out, value);
    else writeScalar(out, field, value);
    out.byte(QUOTE);
  }
}
