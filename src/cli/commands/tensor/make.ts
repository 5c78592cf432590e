import { TfwireError, within } from '../../../base/error.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { convertTensor } from '../../../tensor/core/fit.ts';
import { parseShape } from '../../../tensor/core/spec.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { tensorsInJson } from '../../../tensor/formats/json/json-stream.ts';
import { decodeNpyArrays, isNpy } from '../../../tensor/formats/npy/npy-read.ts';
import { parseTensorValues, reshape, textOf } from '../../../tensor/formats/printed/parse-values.ts';
import { encodeTensor } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { TfwireCommand } from '../../command.ts';
import { openInput } from '../../io/input.ts';
import { addOutputOptions, type OutputOptions, writeMessages } from '../../options/output.ts';
import { optionValue } from '../../options/values.ts';

interface MakeOptions extends OutputOptions {
  data?: string;
  dtype?: DType;
  shape?: number[];
}

/** An object, other than the one that stands for a string. */
const TENSOR_JSON = /^\s*\{(?!\s*"base64")/;

export function makeCommand(): TfwireCommand {
  const command = new TfwireCommand('make')
    .summary('build a TensorProto from values or a .npy file')
    .description(
      `Build a serialized TensorProto from a .npy file, from a tensor in JSON, or from lists of values written as JSON, Python or numpy print them.

Without --dtype, lists get the dtype that tf.constant would give them: int32, float32, complex128, bool or string, and int64 when int32 is too small. Floats are rounded to the nearest that the dtype holds. Any other value that does not fit is refused, and 64-bit integers are exact.

With --shape, the values are rearranged in row-major order, or a single value fills the shape without being repeated in the output.`,
    )
    .argument('[file]', '.npy file, or text file of values (default: standard input)')
    .option('-d, --data <values>', "take the values from this text, such as '[[1,2],[3,4]]'")
    .option('--dtype <dtype>', 'element type, such as float32, bfloat16 or int64', optionValue(dtypeByName))
    .option('--shape <shape>', 'sizes of the dimensions, such as 2,3', optionValue(parseShape));
  return addOutputOptions(command)
    .examples(
      { about: 'A matrix, as hex', run: "tfwire tensor make -d '[[1,2],[3,4]]' --dtype float32 --to hex" },
      {
        about: 'What numpy printed, as bfloat16 in a file',
        run: "tfwire tensor make -d '[0.5 1.  nan]' --dtype bfloat16 -o weights.pb",
      },
      { about: 'A million ones in a few bytes', run: 'tfwire tensor make -d 1.0 --shape 1000,1000 --to base64' },
    )
    .action(make);
}

function make(file: string | undefined, options: MakeOptions): Promise<void> {
  const input = openInput(file, options.data);
  const bytes = input.readAll();
  const messages = within(input.name, () => tensorsIn(bytes, options).map(encodeTensor));
  return writeMessages(options, [messages]);
}

function tensorsIn(bytes: Buffer, { dtype, shape }: MakeOptions): Tensor[] {
  const asAsked = (tensor: Tensor) => reshape(convertTensor(tensor, dtype ?? tensor.dtype), shape ?? tensor.shape);
  if (isNpy(bytes)) return Array.from(decodeNpyArrays(bytes), asAsked);
  const head = bytes.toString('utf8', 0, 4096);
  if (/[^\P{Cc}\t\r\n]/u.test(head)) {
    throw new TfwireError('input', 'this is neither a .npy file nor values in UTF-8 text', {
      hint: 'if it is a TensorProto already, `tfwire tensor show` reads it',
    });
  }
  if (TENSOR_JSON.test(head)) return Array.from(tensorsInJson(bytes), asAsked);
  return [parseTensorValues(textOf(bytes), dtype, shape)];
}
