// Numbers in the fewest digits that give them back, for tables and differences. Text format has its own rules.
import type { Out } from '../../base/out.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import type { ElementReader } from '../../tensor/core/elements.ts';
import { formatFloat32, writeFloat32 } from '../../tensor/core/float-text.ts';

export function formatNumber(value: number | bigint, isFloat32: boolean): string {
  if (typeof value === 'bigint') return String(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf';
  return isFloat32 ? formatFloat32(value) : Object.is(value, -0) ? '-0' : String(value);
}

/** `formatNumber`, with no string made for the commonest numbers. */
export function writeNumber(out: Out, value: number | bigint, isFloat32: boolean): void {
  if (isFloat32 && Number.isFinite(value)) writeFloat32(out, value as number);
  else out.text(formatNumber(value, isFloat32));
}

/** Whether the numbers of a dtype are printed as float32s are. The narrower floats are too. */
export function printsAsFloat32({ kind, storage }: DType): boolean {
  return (kind === 'float' || kind === 'complex') && storage !== Float64Array;
}

/** One element of a numeric tensor. */
export function formatElement(dtype: DType, read: ElementReader, index: number): string {
  if (dtype.kind === 'bool') return read(index) ? 'true' : 'false';
  const real = formatNumber(read(index), printsAsFloat32(dtype));
  if (dtype.kind !== 'complex') return real;
  return `${real}+${formatNumber(read(index, 1), printsAsFloat32(dtype))}j`.replace('+-', '-');
}
