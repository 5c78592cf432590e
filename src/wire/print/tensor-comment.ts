import { TfwireError } from '../../common/error.ts';
import type { Palette } from '../../common/palette.ts';
import { printable } from '../../common/text.ts';
import { formatSpec } from '../../tensor/spec.ts';
import { formatSummary } from '../../tensor/summary.ts';
import { bytesAt, elementCount, storedCount } from '../../tensor/tensor.ts';
import { decodeTensor } from '../../tensor/tensor-proto.ts';
import { formatValues } from '../../tensor/values.ts';
import { Wire } from '../walk/cursor.ts';
import { UNTYPED } from '../walk/layout.ts';
import { Survey } from '../walk/survey.ts';

interface TensorComment {
  readonly lines: readonly string[];
  /** How many elements the lines stand for. */
  readonly size: number;
  /** The first few elements of a string tensor. */
  readonly strings: readonly Uint8Array[];
}

const COLUMNS = 80;
const NARROWEST = 40;
/** Statistics add nothing to so few values. */
const FEW_VALUES = 4;
const MAX_STRINGS = 16;
/** Strings that take more room than this are only summarised: numpy's layout would print each in full. */
const MAX_STRING_BYTES = 4096;
const VARIANT_VAL_TAG = (15 << 3) | Wire.Length;

/** What `pretty` says about a sound TensorProto whose fields are indented by `indent` columns. */
export function describeTensor(bytes: Uint8Array, palette: Palette, indent: number): TensorComment {
  // The tensors inside a variant get comments of their own, and decoding it here would read them once for each level.
  if (bytes.length === 0 || holdsVariants(bytes)) return { lines: [], size: 0, strings: [] };
  try {
    const tensor = decodeTensor(bytes);
    const { dtype, data } = tensor;
    const size = elementCount(tensor.shape);
    const isString = dtype.kind === 'string';
    const showsValues = size > 1 && !dtype.message && (!isString || data.length <= MAX_STRING_BYTES);
    let text =
      showsValues && size <= FEW_VALUES ? palette.constant(formatSpec(tensor)) : formatSummary(tensor, { palette });
    if (showsValues) {
      const lineWidth = Math.max(NARROWEST, COLUMNS - indent - '# '.length);
      text += `\n${formatValues(tensor, { palette, lineWidth })}`;
    }
    const strings: Uint8Array[] = [];
    const count = isString ? Math.min(MAX_STRINGS, storedCount(tensor)) : 0;
    while (strings.length < count) strings.push(bytesAt(tensor, strings.length));
    return { lines: text.split('\n'), size, strings };
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    return { lines: [palette.warning(`not a valid tensor: ${printable(error.message)}`)], size: 0, strings: [] };
  }
}

function holdsVariants(bytes: Uint8Array): boolean {
  if (!bytes.includes(VARIANT_VAL_TAG)) return false;
  const { cursor } = new Survey(UNTYPED, bytes);
  for (cursor.pos = 0; cursor.pos < bytes.length; ) {
    const tag = cursor.varint();
    if (tag === VARIANT_VAL_TAG) return true;
    cursor.read(tag & 7);
  }
  return false;
}
