// What `tensor show`, `list` and `make` share: where their tensors come from.
import type { Command } from 'commander';
import { TfwireError } from '../../../base/error.ts';
import { type FoundTensor, type TensorOptions, tensorBatches } from '../../../input/tensors.ts';
import { loadSchema, type SchemaOptions } from '../../../schema/load.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { parseShape } from '../../../tensor/core/spec.ts';
import { openInput, refuseTerminalInput } from '../../io/input.ts';
import { notice } from '../../io/notice.ts';
import { addInputOptions, type InputOptions } from '../../options/input.ts';
import { addSchemaOptions } from '../../options/schema.ts';
import { optionValue } from '../../options/values.ts';

export interface SourceOptions extends InputOptions, SchemaOptions {
  name?: string;
  dtype?: DType;
  shape?: number[];
  type?: string;
}

export function addSourceOptions<C extends Command>(command: C, { hasFraming = true } = {}): C {
  command.argument('[path...]', 'files, checkpoints or directories to read (default: standard input)');
  if (hasFraming) addInputOptions(command);
  else command.option('-d, --data <text>', "take the input from this text, such as '[[1,2],[3,4]]'");
  command
    .option('--name <name>', 'take only the tensors with this tag, node name, key or outfeed name')
    .option('--dtype <dtype>', 'convert to this dtype, or read bare bytes as its elements', optionValue(dtypeByName))
    .option('--shape <shape>', 'rearrange the elements into this shape, such as 2,3', optionValue(parseShape))
    .option('--type <type>', 'message type of the input (default: the one that fits)');
  return addSchemaOptions(command);
}

export async function* openTensors(
  paths: readonly string[],
  options: SourceOptions,
  reading: Pick<TensorOptions, 'keepDigits' | 'preferValues' | 'withGraphs'>,
): AsyncGenerator<Iterable<FoundTensor>> {
  const { data, from, framing, name, dtype, shape } = options;
  if (paths.indexOf('-') !== paths.lastIndexOf('-')) {
    throw new TfwireError('usage', 'only one of the inputs can be standard input');
  }
  if (paths.includes('-')) refuseTerminalInput();
  const sources = paths.length === 0 || data !== undefined ? [openInput(paths[0], data)] : paths;
  const schema = await loadSchema(options);
  const type = options.type === undefined ? undefined : schema.findType(options.type);
  yield* tensorBatches(sources, { from, framing, name, dtype, shape, schema, type, notify: notice, ...reading });
}
