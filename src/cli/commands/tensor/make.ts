import { within } from '../../../base/error.ts';
import { encodeTensor } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { TfwireCommand } from '../../command.ts';
import { addOutputOptions, type OutputOptions, writeMessages } from '../../options/output.ts';
import { addSourceOptions, openTensors, type SourceOptions } from './sources.ts';

export function makeCommand(): TfwireCommand {
  const command = new TfwireCommand('make').summary('build a TensorProto from values, CSV or a .npy file').description(
    `Build a serialized TensorProto from lists of values written as JSON, Python or numpy print them, from CSV or a .npy file, or from anything else that \`tensor show\` reads.

Without --dtype, lists get the dtype that tf.constant would give them: int32, float32, complex128, bool or string, and int64 when int32 is too small. Floats are rounded to the nearest that the dtype holds. Any other value that does not fit is refused, and 64-bit integers are exact.

With --shape, the values are rearranged in row-major order, or a single value fills the shape without being repeated in the output.`,
  );
  return addOutputOptions(addSourceOptions(command, { hasFraming: false }))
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

function make(paths: string[], options: Omit<SourceOptions, 'framing'> & OutputOptions): Promise<void> {
  async function* encoded(): AsyncGenerator<Uint8Array[]> {
    // --framing is that of the output here.
    for await (const batch of openTensors(paths, { ...options, framing: undefined }, { preferValues: true })) {
      for (const { tensor, place } of batch) yield [within(place, () => encodeTensor(tensor))];
    }
  }
  return writeMessages(options, encoded());
}
