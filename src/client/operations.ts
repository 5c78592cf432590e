import Long from 'long';
import { methodOf } from '../rpc/services.ts';
import type { Init } from '../schema/codec.ts';
import type { HandleInfo, Operation } from '../schema/generated/messages.ts';
import type { Tensor } from '../tensor/core/tensor.ts';
import { fromTensorProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Session } from './session.ts';

const CONTROL = 'tfwire.WorkerControl';

/** The op id that returns an operation's values in the reply and keeps no handle. */
export const INLINE_OP_ID = -1;

/** All that identifies a RemoteTensorHandle. */
export interface HandleKey {
  readonly opId: Long;
  readonly outputNum: number;
}

/** Runs an operation and returns its values. */
export async function runInline(session: Session, operation: Init<Operation>): Promise<Tensor[]> {
  const [reply] = await session.enqueue([{ operation: { ...operation, id: INLINE_OP_ID } }]);
  return reply!.tensor.map(fromTensorProto);
}

/** Runs an operation and returns the handles of its outputs. */
export async function runKept(session: Session, operation: Init<Operation>, id: Long): Promise<HandleInfo[]> {
  await session.enqueue([{ operation: { ...operation, id } }]);
  return (await listHandles(session)).filter(({ handle }) => handle?.opId.equals(id));
}

/** An op id that is free in every one of these sessions, so that one number names the outputs on all workers. */
export async function reserveOpId(sessions: readonly Session[]): Promise<Long> {
  const reserve = async ({ worker, contextId }: Session, atLeast: Long) =>
    (await worker.call(methodOf(CONTROL, 'ReserveOpId'), { contextId, atLeast }, { repeatable: true })).opId;
  let ids = await Promise.all(sessions.map((session) => reserve(session, Long.ONE)));
  for (;;) {
    const highest = ids.reduce((a, b) => (a.greaterThan(b) ? a : b));
    if (ids.every((id) => id.equals(highest))) return highest;
    ids = await Promise.all(ids.map((id, index) => (id.equals(highest) ? id : reserve(sessions[index]!, highest))));
  }
}

/** Resolves once none of these ops is still running in the session. */
export async function awaitOps({ worker, contextId }: Session, opIds: readonly Long[]): Promise<void> {
  await worker.call(methodOf(CONTROL, 'AwaitOps'), { contextId, opIds }, { repeatable: true });
}

export async function listHandles({ worker, contextId }: Session): Promise<HandleInfo[]> {
  return (await worker.call(methodOf(CONTROL, 'ListHandles'), { contextId }, { repeatable: true })).handles;
}

export async function fetchHandle(session: Session, remoteHandle: HandleKey): Promise<Tensor> {
  const operation = { id: INLINE_OP_ID, name: 'Identity', opInputs: [{ remoteHandle }] };
  const [reply] = await session.enqueue([{ operation }], { repeatable: true });
  return fromTensorProto(reply!.tensor[0]!);
}

export async function releaseHandles(session: Session, keys: readonly HandleKey[]): Promise<void> {
  await session.enqueue(keys.map((handleToDecref) => ({ handleToDecref })));
}
