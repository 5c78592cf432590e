// Sends a recording's requests to simulated workers again, and compares the statuses.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';
import { formatDuration, MAX_TIMER_MS } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { decodeOrSkip, failureInBody, workerMethod } from '../../calls/call.ts';
import type { CapturedCall } from '../../calls/pairing.ts';
import { toRpcError } from '../../rpc/channel.ts';
import type { Method } from '../../rpc/services.ts';
import { codeName, RpcError } from '../../rpc/status.ts';
import type { WorkerClient } from '../worker.ts';
import type { RecordedCall, ReplayScript } from './script.ts';
import { startStandIn } from './stand-in.ts';
import { Translator } from './translator.ts';

export interface ReplayOutcome {
  /** PENDING when the worker gave no answer in time. */
  readonly status: string;
  readonly error: string;
  readonly response?: Uint8Array;
}

export interface ReplayOptions {
  /** How long to wait for an answer. 0 waits for ever. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  notify(text: string): void;
  onDifference(recorded: RecordedCall, outcome: ReplayOutcome): void;
}

export interface ReplayResult {
  sent: number;
  differences: number;
  /** Set when it stopped at a call that got no answer, since those after it would wait as well. */
  stoppedEarly: boolean;
}

interface SentCall {
  readonly outcome: Promise<ReplayOutcome>;
  cancel(): void;
}

const NO_ANSWER: ReplayOutcome = { status: 'PENDING', error: '' };
/** How long a call that was still waiting when the recorded workers shut down has to get an answer. */
const LAST_ANSWER_MS = 1000;
/** A pause this long would look like a hang. */
const LONG_PAUSE_MS = 3000;

/** A request is sent once every answer that came before it in the recording has come again. */
export async function replay(
  script: ReplayScript,
  workers: WorkerClient[],
  options: ReplayOptions,
): Promise<ReplayResult> {
  const byIndex = new Map(workers.map((worker) => [worker.index, worker]));
  const missing = [...script.workers].find((index) => !byIndex.has(index));
  if (missing !== undefined) {
    throw new TfwireError(
      'usage',
      `the recording calls worker ${missing}, and the target has ${plural(workers.length, 'worker')}`,
      {
        hint: `start ${Math.max(...script.workers) + 1} with --workers`,
      },
    );
  }
  await Promise.all([...script.workers].map((index) => byIndex.get(index)!.identify()));
  const standIn = await startStandIn(script.callbacks);
  // No recorded address survives, not even one on loopback, where something else may be listening by now.
  const addressFor = (recorded: string) => byIndex.get(script.workerAt(recorded) ?? -1)?.address ?? standIn.address;
  const replayer = new Replayer(byIndex, new Translator(addressFor), options);
  try {
    return await replayer.run(script.calls);
  } finally {
    replayer.cancelAll();
    standIn.close();
  }
}

class Replayer {
  private readonly inFlight = new Map<RecordedCall, SentCall>();
  private readonly streams = new Map<object, LiveStream>();

  constructor(
    private readonly workers: ReadonlyMap<number, WorkerClient>,
    private readonly translator: Translator,
    private readonly options: ReplayOptions,
  ) {}

  async run(calls: readonly RecordedCall[]): Promise<ReplayResult> {
    const events = calls
      .flatMap((each) => [
        { each, isSend: true, order: each.call.sentAt },
        { each, isSend: false, order: each.call.endedAt },
      ])
      .sort((a, b) => a.order - b.order);
    const lastSend = events.findLastIndex(({ isSend }) => isSend);
    const result: ReplayResult = { sent: 0, differences: 0, stoppedEarly: false };
    let previous: CapturedCall | undefined;
    for (const [index, { each, isSend }] of events.entries()) {
      if (isSend) {
        await this.keepPause(previous, each.call);
        this.inFlight.set(each, await this.send(each));
        result.sent++;
        continue;
      }
      previous = each.call;
      const outcome = await this.settle(each, index > lastSend);
      if (!outcome || outcome.status === each.call.status) continue;
      result.differences++;
      this.options.onDifference(each, outcome);
      if (outcome === NO_ANSWER) return { ...result, stoppedEarly: index < lastSend };
    }
    return result;
  }

  cancelAll(): void {
    for (const each of [...this.inFlight.values(), ...this.streams.values()]) each.cancel();
  }

  /** Next to a failure or a fault, time may be the cause: a context that expires, or a worker that comes back. */
  private async keepPause(before: CapturedCall | undefined, after: CapturedCall): Promise<void> {
    const matters = ({ status = 'OK', method }: CapturedCall) =>
      !['OK', 'CANCELLED', 'PENDING', 'UNIMPLEMENTED'].includes(status) || method === 'Inject';
    if (before?.timeMs === undefined || after.timeMs === undefined || !(matters(before) || matters(after))) return;
    const pauseMs = after.timeMs - before.timeMs - (before.durationMs ?? 0);
    if (pauseMs < 1) return;
    const { notify, signal } = this.options;
    if (pauseMs >= LONG_PAUSE_MS)
      notify(`waiting ${formatDuration(pauseMs)} before ${after.method}, as the client did`);
    await sleep(Math.min(pauseMs, MAX_TIMER_MS), undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  private async send({ call }: RecordedCall): Promise<SentCall> {
    const { worker: index = 0, service, method: name, stream } = call;
    const worker = this.workers.get(index)!;
    const method = workerMethod(call);
    let bytes = call.request?.bytes ?? new Uint8Array();
    // A request that does not decode goes as it is. The worker has the same decoder, and refuses it.
    const request = method && decodeOrSkip(method.request, bytes);
    if (request) {
      this.translator.translate(index, request);
      bytes = method.request.encode(request);
    }
    const asIs = (message: Uint8Array) => message;
    const codec = { encode: asIs, decode: asIs };
    const raw = { name, path: `/${service}/${name}`, request: codec, response: codec } as Method<
      Uint8Array,
      Uint8Array
    >;
    if (method?.streaming) {
      const live = this.streams.get(stream) ?? new LiveStream(await worker.stream(raw).catch(failureOf));
      this.streams.set(stream, live);
      return { outcome: live.send(bytes), cancel: () => live.cancel() };
    }
    const canceller = new AbortController();
    const outcome = worker.call(raw, bytes, { timeoutMs: 0, signal: canceller.signal }).then(
      (response): ReplayOutcome => ({ status: 'OK', error: '', response }),
      (error: unknown) => (canceller.signal.aborted ? NO_ANSWER : failureOf(error)),
    );
    // It is awaited at its place in the recording, which an error may keep the replay from reaching.
    outcome.catch(() => {});
    return { outcome, cancel: () => canceller.abort() };
  }

  /** The call's outcome now. Undefined if the recorded worker gave none to compare it with. */
  private async settle(recorded: RecordedCall, isAtEnd: boolean): Promise<ReplayOutcome | undefined> {
    const { call } = recorded;
    const { status, stream } = call;
    const sent = this.inFlight.get(recorded)!;
    if (status === 'PENDING') return undefined;
    let outcome: ReplayOutcome | undefined;
    if (status === 'DEADLINE_EXCEEDED' && stream.timeoutMs !== undefined) {
      outcome = (await this.within(stream.timeoutMs, sent.outcome)) ?? { status, error: '' };
    } else if (status === undefined || (status === 'UNAVAILABLE' && isAtEnd)) {
      // With no status to go by, a request may be one that waits for a later one.
      outcome = await this.within(LAST_ANSWER_MS, sent.outcome);
      if (!outcome || status === undefined) return undefined;
    } else if (!call.isCancelled) outcome = (await this.within(Number.POSITIVE_INFINITY, sent.outcome)) ?? NO_ANSWER;
    this.inFlight.delete(recorded);
    if (!outcome?.response || !workerMethod(call)?.streaming) sent.cancel();
    return outcome?.response ? this.read(call, outcome.response) : outcome;
  }

  private read(call: CapturedCall, response: Uint8Array): ReplayOutcome {
    const method = workerMethod(call);
    const live = method && decodeOrSkip(method.response, response);
    const request = method && decodeOrSkip(method.request, call.request?.bytes);
    const recorded = method && decodeOrSkip(method.response, call.response?.bytes);
    if (request && recorded && live) this.translator.learn(call.worker ?? 0, request, recorded, live);
    const failure = failureInBody(live);
    return { status: failure ? codeName(failure.code) : 'OK', error: failure?.message ?? '', response };
  }

  /** Undefined if `ms` or the replay's timeout passes first. */
  private async within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    const { timeoutMs, signal } = this.options;
    signal.throwIfAborted();
    let stop = () => {};
    const stopped = new Promise<undefined>((resolve) => {
      stop = () => resolve(undefined);
    });
    const timer = setTimeout(stop, Math.min(ms, timeoutMs || ms, MAX_TIMER_MS));
    signal.addEventListener('abort', stop);
    const result = await Promise.race([work, stopped]).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
    });
    signal.throwIfAborted();
    return result;
  }
}

/** The requests of one recorded stream, on a stream of their own. */
class LiveStream {
  private readonly waiting: ((outcome: ReplayOutcome) => void)[] = [];
  private readonly stream: ClientDuplexStream<Uint8Array, Uint8Array> | undefined;
  private ending: ReplayOutcome | undefined;

  constructor(opened: ClientDuplexStream<Uint8Array, Uint8Array> | ReplayOutcome) {
    if ('error' in opened) {
      this.ending = opened;
      return;
    }
    this.stream = opened
      .on('data', (response: Uint8Array) => this.waiting.shift()?.({ status: 'OK', error: '', response }))
      .on('error', (error: ServiceError) => {
        // Answers that came before the status may not have been read yet.
        setImmediate(() => {
          this.ending = failureOf(toRpcError(error));
          for (const answer of this.waiting.splice(0)) answer(this.ending);
        });
      });
  }

  send(request: Uint8Array): Promise<ReplayOutcome> {
    if (this.ending) return Promise.resolve(this.ending);
    this.stream?.write(request);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  cancel(): void {
    this.stream?.cancel();
  }
}

/** Throws an error that is not a call's status, such as that the target is no simulator. */
function failureOf(error: unknown): ReplayOutcome {
  const cause = error instanceof TfwireError ? error.cause : error;
  if (cause instanceof RpcError) return { status: codeName(cause.code), error: cause.message };
  throw error;
}
