import Long from 'long';
import { BoundedMap } from '../../../../base/bounded-map.ts';
import type { RpcError } from '../../../../rpc/status.ts';
import { codec } from '../../../../schema/codec.ts';
import type { CreateContextRequest, Operation } from '../../../../schema/generated/messages.ts';
import type { Cancel } from '../../../worker/clock.ts';
import { exhausted } from '../../errors.ts';
import type { Scope } from '../../graph/execution.ts';
import { FunctionLibrary } from '../../graph/functions.ts';
import { KernelState } from '../../ops/op.ts';
import { stepKey } from '../../state/rendezvous.ts';
import type { WorkerSession } from '../../state/session.ts';
import { Handles, opKey } from './handles.ts';

/** The state of a stateful op that runs by itself. It is looked up only if the op asks for it, and few do. */
class SharedKernelState extends KernelState {
  constructor(
    private readonly states: BoundedMap<string, KernelState>,
    private readonly operation: Operation,
  ) {
    super();
  }

  override get<T>(create: () => T): T {
    const { name, device, attrs } = this.operation;
    const sorted = Object.fromEntries(Object.entries(attrs).sort(([a], [b]) => (a < b ? -1 : 1)));
    const key = Buffer.from(codec('tensorflow.eager.Operation').encode({ name, device, attrs: sorted })).toString(
      'latin1',
    );
    const state = this.states.get(key) ?? new KernelState();
    this.states.set(key, state);
    return state.get(create);
  }
}

/** An eager context: handles and functions on top of a session, with which it ends. */
export class Context implements Scope {
  readonly step: string;
  readonly library = new FunctionLibrary();
  readonly handles: Handles;
  readonly async: boolean;
  viewId: Long;
  /** In an async context, the first op to fail outside a stream fails every later one there. */
  poison: RpcError | undefined;

  /** Ops that are waiting, by id. Each promise settles when its op ends, and never rejects. */
  private readonly unfinished = new Map<string, Promise<unknown>>();
  private readonly kernelStates = new BoundedMap<string, KernelState>(4096);
  private highestOpId = Long.ZERO;
  private lastUsedMs: number;
  private callsUnderWay = 0;
  private cancelExpiry: Cancel | undefined;

  constructor(
    readonly session: WorkerSession,
    request: CreateContextRequest,
    earlierFate: string | undefined,
  ) {
    const { host } = session;
    this.step = stepKey(request.contextId);
    this.handles = new Handles(session, earlierFate);
    this.async = request.async;
    this.viewId = request.contextViewId;
    this.lastUsedMs = host.clock.now();
    session.contextId = request.contextId;
    session.closed.addEventListener('abort', () => {
      this.cancelExpiry?.();
      this.handles.close();
      host.rendezvous.cleanup(this.step);
    });
  }

  /** Calls `expire` once the context has been idle for `idleMs`. */
  expireAfter(idleMs: number, expire: () => void): void {
    const { clock } = this.session.host;
    const check = () => {
      const remainingMs = this.callsUnderWay > 0 ? idleMs : this.lastUsedMs + idleMs - clock.now();
      if (remainingMs > 0) this.cancelExpiry = clock.after(remainingMs, check);
      else expire();
    };
    check();
  }

  touch(): void {
    this.lastUsedMs = this.session.host.clock.now();
  }

  /** A context is not idle while a call waits in it. */
  async during<T>(call: Promise<T>): Promise<T> {
    this.callsUnderWay++;
    try {
      return await call;
    } finally {
      this.callsUnderWay--;
      this.touch();
    }
  }

  /** As in TensorFlow's kernel cache, stateful ops with the same name, device and attrs share their state. */
  stateOf(operation: Operation, isStateful: boolean | undefined): KernelState {
    return isStateful ? new SharedKernelState(this.kernelStates, operation) : new KernelState();
  }

  noteOpId(id: Long): void {
    if (id.greaterThan(this.highestOpId)) this.highestOpId = id;
  }

  /** An id of at least 1, above every id used or reserved so far. */
  reserveOpId(atLeast: Long): Long {
    if (this.highestOpId.equals(Long.MAX_VALUE)) throw exhausted('no op id above 2^63 - 1, which has been used');
    this.noteOpId(this.highestOpId.add(1));
    this.noteOpId(atLeast);
    return this.highestOpId;
  }

  noteUnfinished(id: Long, result: Promise<unknown>): void {
    const key = opKey(id);
    const forget = () => this.unfinished.get(key) === ended && this.unfinished.delete(key);
    const ended: Promise<unknown> = result.then(forget, forget);
    this.unfinished.set(key, ended);
    this.handles.explain(id, `has not finished yet.${this.async ? ' To wait for it, name it in control_op_ids.' : ''}`);
  }

  allEnded(): Promise<unknown> {
    return Promise.all(this.unfinished.values());
  }

  /** The ends of those of the ops that are still waiting. */
  endsOf(ids: readonly Long[]): Promise<unknown>[] {
    return ids.flatMap((id) => this.unfinished.get(opKey(id)) ?? []);
  }
}
