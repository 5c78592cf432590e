import { TfwireError } from '../base/error.ts';
import { plural } from '../base/text.ts';
import { methodOf } from '../rpc/services.ts';
import type { CoreState } from '../schema/generated/messages.ts';
import type { Tensor } from '../tensor/core/tensor.ts';
import { toTensorProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import { runInline } from './operations.ts';
import type { Session } from './session.ts';
import type { WorkerCallOptions, WorkerClient } from './worker.ts';

const CONTROL = 'tfwire.OutfeedControl';

/** The ordinals in `wanted`, once the worker is known to have them, or else all of its cores. */
export async function chooseDevices(
  worker: WorkerClient,
  wanted: readonly number[] | undefined,
): Promise<readonly number[]> {
  const { cores } = await worker.identify();
  const missing = wanted?.find((device) => device >= cores);
  if (missing !== undefined) {
    throw new TfwireError('usage', `${worker.label} has no device ${missing}: it has ${plural(cores, 'core')}`, {
      hint: 'devices are numbered from 0',
    });
  }
  return wanted ?? Array.from({ length: cores }, (_, device) => device);
}

/** By device ordinal. */
export async function describeOutfeed(worker: WorkerClient, options?: WorkerCallOptions): Promise<CoreState[]> {
  return (await worker.call(methodOf(CONTROL, 'DescribeOutfeed'), {}, { repeatable: true, ...options })).cores;
}

export async function endOutfeed(worker: WorkerClient, devices: readonly number[]): Promise<void> {
  await worker.call(methodOf(CONTROL, 'EndOutfeed'), { devices }, { repeatable: true });
}

/** Enqueues one item, as a program running on that core would. */
export async function pushItem(session: Session, device: number, tensors: readonly Tensor[]): Promise<void> {
  const types = tensors.map(({ dtype }) => dtype.id);
  await runInline(session, {
    device: session.device('TPU', device),
    opInputs: tensors.map((tensor) => ({ tensor: toTensorProto(tensor) })),
    ...(tensors.length === 1
      ? { name: 'OutfeedEnqueue', attrs: { dtype: { type: types[0] } } }
      : { name: 'OutfeedEnqueueTuple', attrs: { dtypes: { list: { type: types } } } }),
  });
}
