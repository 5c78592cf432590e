// Pairs the requests of one stream with their responses and status.
import type { CapturedMessage, Endpoints, Side, StreamListener, StreamStart } from '../input/capture/events.ts';
import { otherSide } from '../input/capture/events.ts';
import { Code, codeName } from '../rpc/status.ts';
import { Backlog } from './backlog.ts';
import { type Call, type Payload, workerMethod } from './call.ts';
import type { Evidence, Inference, Methods, NamedMethod } from './infer-method.ts';

/** A call with its place in the conversation, which a replay needs. */
export interface CapturedCall extends Call {
  /** The same object for all the calls on one stream. */
  readonly stream: StreamStart;
  /** When the request and the outcome came, counted in events. */
  readonly sentAt: number;
  readonly endedAt: number;
  /** Set when the client ended it, so that its status is not one that the server gave. */
  readonly isCancelled: boolean;
}

export interface Moment {
  readonly timeMs: number | undefined;
  readonly order: number;
}

/** What the streams of one input share. */
export interface PairingHost {
  readonly methods: Methods;
  now(): Moment;
  /** Counts streams and requests that are waiting, up or down. Throws past the limit. */
  countOpen(change: number): void;
  /** Told of each message that a stream holds back, and when it has reported them. */
  hold(stream: PairedStream, bytes: number): void;
  release(stream: PairedStream): void;
  finish(call: CapturedCall): void;
  /** The backlogs that are being worked out on a connection. */
  backlogsOf(peers: Endpoints): Set<Backlog>;
  notify(text: string): void;
}

interface Sighting extends Moment {
  readonly from: Side;
  readonly payload: CapturedMessage;
}

const NOT_CAPTURED: Payload = { bytes: undefined, size: 0, loss: 'not captured' };
const NOT_PAIRED: Payload = { bytes: undefined, size: 0, loss: 'not paired' };
const UNPAIRED_NOTICE = 'the input does not show which request some responses answer, so they are shown apart';
const UNKNOWN_METHOD: NamedMethod = { service: '', method: '', type: undefined };
/** How many messages each way go into working out a method. */
const SAMPLES = 8;
/** Each hears every message of its connection. A client has one eager stream for each of its contexts. */
const MAX_LISTENING_BACKLOGS = 256;
/** A caller's timer starts before its request is seen, so it gives up a little before the deadline that it sent. */
const DEADLINE_SLACK_MS = 50;

export class PairedStream implements StreamListener {
  private method: NamedMethod | undefined;
  /** Set when the method was inferred. */
  private alternatives: readonly NamedMethod[] | undefined;
  private readonly begun: Moment;
  /** Requests with no response yet, oldest first. */
  private readonly requests: Sighting[] = [];
  /** A unary call's messages, until its status comes. */
  private answered: { readonly request: Sighting | undefined; readonly response: Sighting } | undefined;
  /** Set while responses to requests that were never seen may be among those that come. */
  private backlog: Backlog | undefined;
  private readonly connectionBacklogs: Set<Backlog>;
  /** Messages that wait for the backlog to be known. */
  private held: Sighting[] = [];
  /** Set once a request has been shown without a response that may be in the capture. */
  private hasUnpaired = false;
  /** How many of the next responses answer requests that are not in `requests`. */
  private responsesToSkip = 0;
  private requestCount = 0;
  private callCount = 0;
  private isHalfClosed = false;
  private isOver = false;
  private isAborted = false;
  private isAbandoned = false;
  private hasGap = false;

  constructor(
    private readonly start: StreamStart,
    private readonly host: PairingHost,
  ) {
    this.method = start.path === undefined ? undefined : host.methods.at(start.path);
    this.begun = host.now();
    host.countOpen(1);
    this.connectionBacklogs = host.backlogsOf(start.peers);
    if (start.isJoinedLate) this.setBacklog(new Backlog());
  }

  message(from: Side, payload: CapturedMessage): void {
    const { timeMs, order } = this.host.now();
    const sighting = { timeMs, order, from, payload };
    for (const each of this.connectionBacklogs) if (each !== this.backlog) each.overhear(from, payload.bytes);
    if (!this.backlog && from !== this.start.peers.client && this.isInDoubt) {
      this.setBacklog(new Backlog(true));
      for (let request = this.nextRequest(); request; request = this.nextRequest()) this.keep(request);
    }
    if (!this.backlog) {
      this.pair(sighting);
      return;
    }
    this.keep(sighting);
    this.host.hold(this, payload.bytes?.length ?? 0);
  }

  gap(): void {
    this.hasGap = true;
    // A unary call has one message each way, so nothing can be paired wrongly.
    if (this.isUnary) return;
    this.settle();
    // Responses that follow may answer any request, seen or not.
    this.hasUnpaired ||= this.requests.length > 0;
    this.finishAll(undefined, '', this.start.peers.isOneWay ? undefined : NOT_PAIRED);
    this.setBacklog(new Backlog());
  }

  halfClose(): void {
    this.isHalfClosed = true;
  }

  trailers(code: number | undefined, text: string): void {
    // grpc-js sends a message with every status.
    const message = code === Code.OK || (code === undefined && text === 'OK') ? '' : text;
    this.isOver = true;
    this.settle(code === undefined ? !message : code === Code.OK);
    // The status may be an index to a header from before the capture. A server that sent a response did not fail.
    const status = code ?? (this.answered && !message ? Code.OK : undefined);
    this.end(status === undefined ? undefined : codeName(status), message);
  }

  abort(by: Side): void {
    this.isOver = this.isAborted = true;
    this.settle();
    const { timeoutMs, peers } = this.start;
    const elapsedMs = (this.host.now().timeMs ?? Number.NaN) - (this.begun.timeMs ?? Number.NaN);
    if (this.hasGap || peers.isOneWay) this.end(undefined, '');
    else if (by !== peers.client) this.end('UNAVAILABLE', 'The server reset the stream or closed the connection.');
    else if (timeoutMs !== undefined && elapsedMs >= timeoutMs - DEADLINE_SLACK_MS) this.end('DEADLINE_EXCEEDED', '');
    else this.end('CANCELLED', '');
  }

  abandon(): void {
    this.isAbandoned = true;
    this.settle();
    this.end(this.hasGap || this.start.peers.isOneWay ? undefined : 'PENDING', '');
  }

  /** Whether enough is held to work out the method. One message may be all there is of a unary call. */
  get canSettle(): boolean {
    return this.held.length > 1 || this.method !== undefined || this.start.peers.isOneWay;
  }

  /** Reports the messages that were held: in pairs if the backlog is known, and otherwise each alone. */
  settle(isAllAnswered = false): void {
    const { held, backlog } = this;
    if (!backlog || held.length === 0) return;
    this.held = [];
    if (!this.method) this.inferFrom(held);
    const client = this.start.peers.client ?? 0;
    if (this.canPair(backlog, client, isAllAnswered)) {
      this.setBacklog(undefined);
      // Requests that were reported alone, and whose responses had not come by then, add to the backlog.
      const heldLead = held.reduce((lead, { from }) => lead + (from === client ? -1 : 1), 0);
      const lead = backlog.counts[otherSide(client)] - backlog.counts[client];
      this.responsesToSkip = backlog.atLeast(client) - lead + heldLead;
      for (const sighting of held) this.pair(sighting);
    } else for (const sighting of held) this.finishAlone(sighting, client, isAllAnswered ? 'OK' : undefined);
    this.host.release(this);
  }

  /** Whether a response could answer any of several requests. A worker answers each in turn, and other services need not. */
  private get isInDoubt(): boolean {
    return this.requests.length > 1 && !workerMethod(this.method ?? UNKNOWN_METHOD);
  }

  private keep(sighting: Sighting): void {
    this.backlog?.add(sighting.from, sighting.payload.bytes);
    this.held.push(sighting);
  }

  private canPair(backlog: Backlog, client: Side, isAllAnswered: boolean): boolean {
    const type = this.method?.type;
    const [requests, responses] = [backlog.counts[client], backlog.counts[otherSide(client)]];
    const hasOneMessageOneWay = type ? !type.requestStream || !type.responseStream : this.isHalfClosed && requests <= 1;
    const hasNothingToPair = this.start.peers.isOneWay || ((this.isOver || this.isAbandoned) && responses === 0);
    return hasOneMessageOneWay || hasNothingToPair || backlog.isExact(client, isAllAnswered);
  }

  private finishAlone(sighting: Sighting, client: Side, status: string | undefined): void {
    if (sighting.from !== client) {
      this.finish(undefined, sighting, 'OK', '');
      return;
    }
    this.requestCount++;
    this.hasUnpaired = true;
    this.host.notify(UNPAIRED_NOTICE);
    this.finish(sighting, undefined, status, '', NOT_PAIRED);
  }

  private get isUnary(): boolean {
    const type = this.method?.type;
    return type ? !type.requestStream && !type.responseStream : this.isHalfClosed && this.requestCount <= 1;
  }

  private setBacklog(backlog: Backlog | undefined): void {
    if (this.backlog) this.connectionBacklogs.delete(this.backlog);
    if (backlog && this.connectionBacklogs.size < MAX_LISTENING_BACKLOGS) this.connectionBacklogs.add(backlog);
    this.backlog = backlog;
  }

  /** The capture may not show which side is the client, and then the messages decide that too. */
  private inferFrom(held: readonly Sighting[]): void {
    const { peers } = this.start;
    const first = held[0]!.from;
    const readings = (peers.client === undefined ? [first, otherSide(first)] : [peers.client]).map((client) => {
      const [requests, responses] = [client, otherSide(client)].map((side) => held.filter(({ from }) => from === side));
      const isSingle = requests!.length <= 1 && responses!.length <= 1;
      const isUnary = isSingle && (this.isHalfClosed || this.isOver || undefined);
      return { client, inference: this.host.methods.infer(evidenceOf(requests!, responses!, isUnary)) };
    });
    const [best] = readings.sort((a, b) => (b.inference?.score ?? 0) - (a.inference?.score ?? 0));
    peers.client = best!.client;
    this.adopt(best!.inference);
  }

  private adopt(inference: Inference | undefined): void {
    this.method = inference;
    this.alternatives = inference?.alternatives;
  }

  private pair(sighting: Sighting): void {
    const { peers } = this.start;
    if (sighting.from !== peers.client) {
      this.answer(this.responsesToSkip-- > 0 ? undefined : this.nextRequest(), sighting);
      return;
    }
    this.requestCount++;
    // Only a client stream's last request has a response.
    const type = this.method?.type;
    if (peers.isOneWay) this.finishAll(undefined, '');
    else if (type?.requestStream && !type.responseStream) this.finishAll('OK', '');
    this.host.countOpen(1);
    this.requests.push(sighting);
  }

  private nextRequest(): Sighting | undefined {
    if (this.requests.length > 0) this.host.countOpen(-1);
    return this.requests.shift();
  }

  private answer(request: Sighting | undefined, response: Sighting): void {
    if (this.answered) this.finish(this.answered.request, this.answered.response, 'OK', '');
    this.answered = undefined;
    this.inferIfNeeded(request, response);
    const type = this.method?.type;
    if (type ? type.responseStream : !this.isHalfClosed) this.finish(request, response, 'OK', '');
    else this.answered = { request, response };
  }

  private inferIfNeeded(request: Sighting | undefined, response: Sighting | undefined): void {
    if (this.method) return;
    const evidence = evidenceOf(request ? [request] : [], response ? [response] : [], this.isUnary);
    this.adopt(this.host.methods.infer(evidence));
  }

  private end(status: string | undefined, error: string): void {
    const { answered, requests, callCount } = this;
    const isFailure = status !== undefined && !['OK', 'CANCELLED', 'PENDING'].includes(status);
    const lost = this.hasGap && !isFailure ? NOT_CAPTURED : undefined;
    if (answered) this.finish(answered.request, answered.response, status, error);
    else if (requests.length === 0 && (isFailure || (callCount === 0 && this.start.path !== undefined))) {
      this.finish(undefined, undefined, status, error, this.isUnary ? lost : undefined);
    }
    this.finishAll(status, error, lost);
    this.setBacklog(undefined);
    this.host.countOpen(-1);
  }

  private finishAll(status: string | undefined, error: string, lostResponse?: Payload): void {
    for (let request = this.nextRequest(); request; request = this.nextRequest()) {
      this.inferIfNeeded(request, undefined);
      this.finish(request, undefined, status, error, lostResponse);
    }
  }

  private finish(
    request: Sighting | undefined,
    response: Sighting | undefined,
    status: string | undefined,
    error: string,
    lostResponse?: Payload,
  ): void {
    const { peers, worker, isOutgoing, isJoinedLate } = this.start;
    const { service, method, type } = this.method ?? UNKNOWN_METHOD;
    const ended = response ?? this.host.now();
    const sent = request ?? response ?? (this.callCount === 0 ? this.begun : ended);
    const isLaterResponse = type?.responseStream && !type.requestStream && this.callCount > 0;
    const wasMissed = response && !isLaterResponse && (isJoinedLate || this.hasGap || this.hasUnpaired);
    const isTimed =
      sent !== ended &&
      lostResponse !== NOT_PAIRED &&
      status !== undefined &&
      status !== 'PENDING' &&
      sent.timeMs !== undefined;
    const client = peers.client ?? 0;
    this.callCount++;
    this.host.finish({
      timeMs: sent.timeMs,
      durationMs: isTimed ? Math.max(0, ended.timeMs! - sent.timeMs!) : undefined,
      worker,
      service,
      method,
      inferred: this.alternatives
        ?.filter((each) => this.requestCount <= 1 || each.type!.requestStream)
        .map((each) => each.method),
      request: request?.payload ?? (wasMissed ? (this.hasUnpaired ? NOT_PAIRED : NOT_CAPTURED) : undefined),
      response: response?.payload ?? lostResponse,
      status,
      error,
      client: peers.addresses[client],
      server: peers.addresses[otherSide(client)],
      isOutgoing,
      stream: this.start,
      isCancelled: this.isAborted && status === 'CANCELLED',
      sentAt: sent.order,
      // A request that gets no response keeps its place among the calls around it.
      endedAt: (status === undefined && !response) || lostResponse === NOT_PAIRED ? sent.order : ended.order,
    });
  }
}

function evidenceOf(
  requests: readonly Sighting[],
  responses: readonly Sighting[],
  isUnary: Evidence['isUnary'],
): Evidence {
  const whole = (sightings: readonly Sighting[]) =>
    sightings.flatMap(({ payload }) => (payload.bytes ? [payload.bytes] : [])).slice(0, SAMPLES);
  return { requests: whole(requests), responses: whole(responses), isUnary };
}
