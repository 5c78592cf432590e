import type { CallContext } from '../../rpc/services.ts';
import type { Init } from '../../schema/codec.ts';
import type { WorkerHeartbeatRequest, WorkerHeartbeatResponse } from '../../schema/generated/messages.ts';
import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';

/** Who is running an op. */
export interface Caller {
  /** The op's int attr LEASE_ATTR (src/rpc/identity.ts), with which a drain asks for the items it has leased. */
  readonly lease?: number | undefined;
  /** Read it only before waiting: it may be made on demand. */
  readonly signal: AbortSignal;
  /** The gRPC call that runs the op. */
  readonly call: CallContext;
}

/**
 * The TPU host as its ops see it. Methods throw RpcError, and return a promise only when they have to wait.
 * `core` is an ordinal that the caller has checked.
 */
export interface Hardware {
  heartbeat(request: WorkerHeartbeatRequest): Init<WorkerHeartbeatResponse>;
  /** Waits for the core's next item. A cancelled wait, or an item unlike `specs`, takes nothing. */
  dequeue(core: number, specs: readonly TensorSpec[], caller: Caller): readonly Tensor[] | Promise<readonly Tensor[]>;
  /** Waits while the core's queue is full. */
  enqueue(core: number, tensors: readonly Tensor[], caller: Caller): void | Promise<void>;
  /** A program that fills the outfeed has arrived, so the demo's items are to give way. */
  claimOutfeed(): void;
  /** The TPU system was initialized, so dequeues are to skip what an earlier program left. */
  resetOutfeed(): void;
  /** The TPU system was shut down, so the program's items have ended. */
  shutDownOutfeed(): void;
}
