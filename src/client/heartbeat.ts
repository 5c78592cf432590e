import { setTimeout as sleep } from 'node:timers/promises';
import { TfwireError } from '../base/error.ts';
import { codec, enumName } from '../schema/codec.ts';
import { WorkerHealth, type WorkerHeartbeatResponse } from '../schema/generated/messages.ts';
import { fromStrings, stringsOf } from '../tensor/core/tensor.ts';
import { fromTensorProto, toTensorProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import { INLINE_OP_ID } from './operations.ts';
import { Session } from './session.ts';
import type { WorkerClient } from './worker.ts';

const RESPONSE = codec('tensorflow.WorkerHeartbeatResponse');

/** The empty WorkerHeartbeatRequest. */
export const PING = new Uint8Array();

/** How many restarts one heartbeat follows a worker through. */
const MAX_RESTARTS = 4;

interface Answer {
  readonly bytes: Uint8Array;
  readonly response: WorkerHeartbeatResponse;
  readonly roundTripMs: number;
}

export interface Beat {
  readonly worker: WorkerClient;
  readonly state: 'ok' | 'lame' | 'unreachable' | 'timeout' | 'refused';
  readonly answer?: Answer;
  /** Set unless the state is ok. */
  readonly problem?: TfwireError;
}

/** Sends heartbeats to one worker, over a session that it opens again after the worker has been away. */
export class Heart {
  private session: Session | undefined;

  constructor(
    private readonly worker: WorkerClient,
    private readonly handle: string | undefined,
  ) {}

  /** `request` is a serialized WorkerHeartbeatRequest. Whatever the worker does, the outcome is a Beat. */
  async beat(request: Uint8Array): Promise<Beat> {
    const { worker } = this;
    try {
      const answer = await this.send(request);
      const { healthStatus } = answer.response;
      if (healthStatus === WorkerHealth.OK) return { worker, state: 'ok', answer };
      const problem = new TfwireError('lame', `${worker.label} is lame: ${enumName(WorkerHealth, healthStatus)}`);
      return { worker, state: 'lame', answer, problem };
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      const { kind } = error;
      if (kind === 'unreachable' || kind === 'timeout' || kind === 'refused')
        return { worker, state: kind, problem: error };
      throw error;
    }
  }

  /** Pings every `intervalMs`, counted from the start of the last ping, until `onBeat` returns false. */
  async watch(intervalMs: number, signal: AbortSignal, onBeat: (beat: Beat) => boolean): Promise<void> {
    let due = performance.now();
    while (!signal.aborted && onBeat(await this.beat(PING))) {
      const now = performance.now();
      due = Math.max(due + intervalMs, now);
      await sleep(due - now, undefined, { signal }).catch(() => {});
      this.worker.forgetIdentity();
    }
  }

  async release(): Promise<void> {
    await this.session?.release();
  }

  private async send(request: Uint8Array): Promise<Answer> {
    for (let restarts = 0; ; restarts++) {
      const session = await this.liveSession();
      try {
        return await exchange(session, request);
      } catch (error) {
        if (!(error instanceof TfwireError && error.kind === 'refused') || restarts === MAX_RESTARTS) throw error;
        // A worker that restarted after the check has refused the old session, so the request is yet to be served.
        this.worker.forgetIdentity();
        if (await session.survives()) throw error;
      }
    }
  }

  private async liveSession(): Promise<Session> {
    if (this.session && !(await this.session.survives())) {
      await this.release();
      this.session = undefined;
    }
    this.session ??= await Session.use(this.worker, this.handle);
    return this.session;
  }
}

async function exchange(session: Session, request: Uint8Array): Promise<Answer> {
  const operation = {
    id: INLINE_OP_ID,
    name: 'WorkerHeartbeat',
    device: session.device('CPU'),
    opInputs: [{ tensor: toTensorProto(fromStrings([], [request])) }],
  };
  const started = performance.now();
  // Anything but a ping starts a timer on the worker, which a second copy would start again.
  const [reply] = await session.enqueue([{ operation }], { repeatable: request.length === 0 });
  const bytes = stringsOf(fromTensorProto(reply!.tensor[0]!))[0]!;
  return { bytes, response: RESPONSE.decode(bytes), roundTripMs: performance.now() - started };
}
