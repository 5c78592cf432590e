import { TfwireError } from '../../base/error.ts';
import type { Out } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import { elementCount, PastLimit, type Tensor } from '../../tensor/core/tensor.ts';
import { writeSpec, writeSummary } from '../../tensor/display/summary.ts';
import { writeValues } from '../../tensor/display/values.ts';
import { decodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Level } from './level.ts';

const COLUMNS = 80;
const NARROWEST = 40;
/** Statistics add nothing to so few values. */
const FEW_VALUES = 4;
/** Strings that take more room than this are only summarised: numpy's type would print each in full. */
const MAX_STRING_BYTES = 4096;

const NEWLINE = 0x0a;
const SPACE = 0x20;

/** Writes what `pretty` says about a sound TensorProto whose fields are indented by `indent`, and returns the tensor. */
export function commentOnTensor(
  out: Out,
  bytes: Uint8Array,
  level: Level,
  palette: Palette,
  indent: number,
): Tensor | undefined {
  const margin = level.commentMargin;
  const tensor = readTensor(bytes);
  out.put(margin);
  out.byte(SPACE);
  if (typeof tensor === 'string') {
    out.text(`${palette.warning(printable(tensor))}\n`);
    return undefined;
  }
  const { dtype, data } = tensor;
  const size = elementCount(tensor.shape);
  const showsValues = size > 1 && !dtype.message && (dtype.kind !== 'string' || data.length <= MAX_STRING_BYTES);
  const options = { palette, margin, lineWidth: Math.max(NARROWEST, COLUMNS - indent - '# '.length) };
  if (showsValues && size <= FEW_VALUES) writeSpec(tensor, out, palette);
  else writeSummary(tensor, out, options);
  out.byte(NEWLINE);
  if (showsValues) {
    out.put(margin);
    out.byte(SPACE);
    writeValues(tensor, out, options);
    out.byte(NEWLINE);
  }
  return tensor;
}

/** The tensor, or why there is none to show. */
function readTensor(bytes: Uint8Array): Tensor | string {
  try {
    return decodeTensor(bytes);
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    return `${error instanceof PastLimit ? 'too large to show' : 'not a valid tensor'}: ${error.message}`;
  }
}
