import { BoundedMap } from '../base/bounded-map.ts';
import { TfwireError } from '../base/error.ts';
import { plural } from '../base/text.ts';
import type { CaptureListener, Endpoints, StreamListener, StreamStart } from '../input/capture/events.ts';
import { MAX_OPEN_CALLS, MAX_OPEN_CONNECTIONS, tooMany } from '../input/capture/limits.ts';
import { readCapture } from '../input/capture/read.ts';
import type { Input, Notify } from '../input/source.ts';
import type { Schema } from '../schema/lookup.ts';
import type { Backlog } from './backlog.ts';
import { type CallContext, type Decoded, decodeCall, withBodyStatus } from './call.ts';
import { History } from './history.ts';
import { Methods } from './infer-method.ts';
import { type CapturedCall, type Moment, PairedStream, type PairingHost } from './pairing.ts';

/** How much is held back while a stream that was joined late has yet to show how its messages pair up. */
const MAX_HELD_MESSAGES = 8192;
const MAX_HELD_BYTES = 32 * 2 ** 20;
const MAX_NOTICES = 10;

export interface CallReceiver {
  /** Hears of each call once it has finished. `startMs` is when the input begins. */
  call(call: CapturedCall, decoded: Decoded | undefined, context: CallContext, startMs: number): void;
  /** Reading more may block, so output should not wait in a buffer. */
  flush(): void;
  notify: Notify;
}

/** Reads a capture or a recording. If part of it was lost, this throws once all the rest has been reported. */
export async function readCalls(input: Input, schema: Schema, receiver: CallReceiver): Promise<void> {
  const conversation = new Conversation(new Methods(schema), receiver);
  try {
    await readCapture(input, conversation);
  } finally {
    receiver.flush();
  }
  conversation.conclude(input.name);
}

class Conversation implements CaptureListener, PairingHost {
  timeMs: number | undefined;
  startMs: number | undefined;
  private events = 0;
  private open = 0;
  private calls = 0;
  private readonly history = new History();
  private readonly holding = new Set<PairedStream>();
  /** Calls that finished while a stream was holding, which wait so that the output stays in order. */
  private finished: CapturedCall[] = [];
  private heldMessages = 0;
  private heldBytes = 0;
  private isSettling = false;
  private readonly backlogs = new WeakMap<Endpoints, Set<Backlog>>();
  private readonly workers = new BoundedMap<string, number>(MAX_OPEN_CONNECTIONS);
  private readonly numbersTaken = new Set<number>();
  private lowestFree = 0;
  private readonly notices = new Set<string>();
  private hasLoss = false;
  private encryptedConnections = 0;
  private otherConnections = 0;

  constructor(
    readonly methods: Methods,
    private readonly receiver: CallReceiver,
  ) {}

  stream(start: StreamStart): StreamListener {
    return new PairedStream(start, this);
  }

  caughtUp(isLive: boolean): void {
    for (const stream of this.holding) if (isLive && stream.canSettle) stream.settle();
    if (isLive) this.reportFinished();
    this.receiver.flush();
  }

  problem(text: string): void {
    this.hasLoss = true;
    this.notify(text);
  }

  encrypted(connection: string): void {
    this.encryptedConnections++;
    this.notify(`${connection} uses TLS, so its calls cannot be read`);
  }

  otherTraffic(): void {
    this.otherConnections++;
  }

  now(): Moment {
    this.startMs ??= this.timeMs;
    return { timeMs: this.timeMs, order: this.events++ };
  }

  countOpen(change: number): void {
    this.open += change;
    if (change > 0 && this.open === MAX_OPEN_CALLS + 1) {
      // Past the limit, so that ending the streams can still pair what they hold.
      this.open = Number.NEGATIVE_INFINITY;
      throw tooMany('calls', MAX_OPEN_CALLS);
    }
  }

  backlogsOf(peers: Endpoints): Set<Backlog> {
    if (!this.backlogs.has(peers)) this.backlogs.set(peers, new Set());
    return this.backlogs.get(peers)!;
  }

  hold(stream: PairedStream, bytes: number): void {
    this.holding.add(stream);
    this.countHeld(bytes);
  }

  release(stream: PairedStream): void {
    this.holding.delete(stream);
    if (this.holding.size === 0) this.reportFinished();
  }

  finish(call: CapturedCall): void {
    if (this.holding.size === 0) {
      this.report(call);
      return;
    }
    this.finished.push(call);
    this.countHeld((call.request?.bytes?.length ?? 0) + (call.response?.bytes?.length ?? 0));
  }

  conclude(name: string): void {
    if (this.hasLoss) throw new TfwireError('input', `${name} is incomplete, so calls are missing or shown in part`);
    if (this.calls > 0) return;
    if (this.encryptedConnections > 0) {
      throw new TfwireError('input', `${name} holds no calls that can be read, only TLS`, {
        hint: "capture where the traffic is plain, or have the program write gRPC's binary log",
      });
    }
    const others = this.otherConnections;
    const found = others > 0 ? `, only ${plural(others, 'connection')} with no HTTP/2` : '';
    this.receiver.notify(`${name} holds no gRPC calls${found}`);
  }

  private countHeld(bytes: number): void {
    this.heldBytes += bytes;
    const isFull = ++this.heldMessages > MAX_HELD_MESSAGES || this.heldBytes > MAX_HELD_BYTES;
    if (!isFull || this.isSettling) return;
    this.isSettling = true;
    for (const stream of this.holding) stream.settle();
    this.isSettling = false;
  }

  private reportFinished(): void {
    const { finished } = this;
    this.finished = [];
    this.heldMessages = this.heldBytes = 0;
    for (const call of finished.sort((a, b) => a.endedAt - b.endedAt)) this.report(call);
  }

  private report(captured: CapturedCall): void {
    this.calls++;
    const decoded = decodeCall(captured);
    const call = withBodyStatus(captured, decoded);
    call.worker ??= this.workerAt(call.server, decoded);
    this.receiver.call(call, decoded, this.history.follow(call.worker, decoded), this.startMs ?? 0);
  }

  /** A server goes by its task index if its first call shows one that is free, and otherwise by the lowest free number. */
  private workerAt(server: string | undefined, decoded: Decoded | undefined): number | undefined {
    let worker = server === undefined ? undefined : this.workers.get(server);
    if (server === undefined || worker !== undefined) return worker;
    while (this.numbersTaken.has(this.lowestFree)) this.numbersTaken.delete(this.lowestFree++);
    const task = taskIndexIn(decoded);
    worker = task !== undefined && task >= this.lowestFree && !this.numbersTaken.has(task) ? task : this.lowestFree;
    this.numbersTaken.add(worker);
    this.workers.set(server, worker);
    return worker;
  }

  notify(text: string): void {
    if (this.notices.has(text) || this.notices.size > MAX_NOTICES) return;
    this.notices.add(text);
    this.receiver.flush();
    this.receiver.notify(this.notices.size > MAX_NOTICES ? 'there are more such problems, which are not listed' : text);
  }
}

function taskIndexIn(call: Decoded | undefined): number | undefined {
  let device: string | undefined;
  if (call?.method === 'GetStatus' || call?.method === 'CreateContext')
    device = call.response?.deviceAttributes[0]?.name;
  else if (call?.method === 'RecvTensor') device = call.request?.rendezvousKey;
  else if (call?.method === 'Enqueue' || call?.method === 'StreamingEnqueue') {
    device = call.request?.queue[0]?.operation?.device;
  }
  const [, index] = /\/task:(\d{1,5})\//.exec(device ?? '') ?? [];
  return index === undefined ? undefined : Number(index);
}
