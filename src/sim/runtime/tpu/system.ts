import { Code, RpcError } from '../../../rpc/status.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import type { Rendezvous, Waiter } from '../state/rendezvous.ts';

/** A core's infeed is a rendezvous step of its own, with one key. */
const infeedOf = (core: number) => `infeed of TPU:${core}`;

/** One worker's part of the TPU system. A restart loses it. */
export class TpuSystem {
  /** Whether a core has put anything in its outfeed since the system was last initialized or shut down. */
  hasEnqueued = false;
  private isInitialized = false;

  constructor(
    private readonly cores: number,
    private readonly rendezvous: Rendezvous,
  ) {}

  /** Initializing and shutting down both empty the infeeds. */
  reset(isInitialized: boolean): void {
    this.isInitialized = isInitialized;
    this.hasEnqueued = false;
    for (let core = 0; core < this.cores; core++) this.rendezvous.cleanup(infeedOf(core));
  }

  checkInitialized(): void {
    if (this.isInitialized) return;
    throw new RpcError(
      Code.FAILED_PRECONDITION,
      'The TPU system has not been initialized. Run tpu.initialize_system() first, and again after a worker restarts.',
    );
  }

  /** Waits while the core's infeed is full. A tuple is its tensors, one after another. */
  async enqueue(core: number, tensors: readonly Tensor[], waiter: Waiter): Promise<void> {
    const full = this.rendezvous.room(infeedOf(core), waiter);
    if (full) await full;
    for (const tensor of tensors) this.rendezvous.send(infeedOf(core), '', tensor);
  }

  dequeue(core: number, count: number, { signal }: Waiter): Promise<Tensor[]> {
    return Promise.all(Array.from({ length: count }, async () => this.rendezvous.receive(infeedOf(core), '', signal)));
  }
}
