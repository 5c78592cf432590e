// Files that hold tensors and no messages. Where messages are wanted, each tensor comes as a TensorProto.
import { within } from '../base/error.ts';
import { Checkpoint } from '../tensor/formats/checkpoint/read.ts';
import { decodeTable } from '../tensor/formats/checkpoint/table.ts';
import { encodeTensor } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import type { TensorFileKind } from './known-files.ts';
import { type MessageRecord, numbering } from './records.ts';
import type { Input } from './source.ts';
import type { FoundTensor } from './tensors/found.ts';
import { tensorsInCheckpoint, tensorsInNpy } from './tensors/in-files.ts';
import { tensorsInJson } from './tensors/in-json.ts';

const EVERY_TENSOR = { wants: () => true };

/** A tensor of a checkpoint has its key in the name of its source. */
export async function* tensorRecords(input: Input, kind: TensorFileKind): AsyncGenerator<MessageRecord[]> {
  const number = numbering({ name: input.name, isStream: true });
  const encode = ({ tensor }: FoundTensor) => encodeTensor(tensor);
  if (kind === 'checkpoint') {
    const prefix = input.name.replace(/\.index$/, '');
    for (const each of tensorsInCheckpoint(new Checkpoint(prefix), EVERY_TENSOR)) {
      yield numbering({ name: `${prefix}: ${each.name}`, isStream: false })([encode(each)]);
    }
    return;
  }
  const batches =
    kind === 'npy' ? [tensorsInNpy(input, { name: '' }, EVERY_TENSOR)] : tensorsInJson(input, EVERY_TENSOR);
  for await (const batch of batches) for (const each of batch) yield number([encode(each)]);
}

/** What a checkpoint's index says of each tensor. The empty key is that of its header. */
export async function* bundleEntries(index: Input): AsyncGenerator<MessageRecord[]> {
  for (const [key, value] of within(index.name, () => decodeTable(index.readAll()))) {
    if (key === '') continue;
    const name = `${index.name}: ${Buffer.from(key, 'latin1')}`;
    yield numbering({ name, isStream: false })([value]);
  }
}
