import { type Cursor, Wire } from '../../base/cursor.ts';
import { formatFloat32 } from '../../tensor/core/float-text.ts';

/** What a number of no known type could be, by the name of the type that would read it so, the likeliest first. */
export function readingsOf(wire: Wire, value: Cursor): Record<string, string> {
  const { low, high } = value;
  if (wire === Wire.Fixed32) {
    const float = value.float();
    return {
      ...(isLikely(float, 1e-20) && { float: formatFloat32(float) }),
      fixed32: String(low >>> 0),
      ...(low < 0 && !isLikely(float, 1e-20) && { sfixed32: String(low) }),
    };
  }
  if (wire === Wire.Varint && high === 0) return { uint64: String(low >>> 0) };
  const signed = (BigInt(high) << 32n) | BigInt(low >>> 0);
  const unsigned = String(BigInt.asUintN(64, signed));
  if (wire === Wire.Varint) return { ...(high < 0 && { int64: String(signed) }), uint64: unsigned };
  const double = value.double();
  return {
    ...(isLikely(double, 1e-40) && { double: String(double) }),
    fixed64: unsigned,
    ...(high < 0 && !isLikely(double, 1e-40) && { sfixed64: String(signed) }),
  };
}

/** The bits of an integer, read as a float, nearly always give an absurdly small or large one. */
function isLikely(float: number, least: number): boolean {
  const size = Math.abs(float);
  return size === Number.POSITIVE_INFINITY || (size > least && size < 1 / least);
}
