import { parseAddress } from '../../rpc/address.ts';
import type { Method } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import { TENSORFLOW_CALLS } from './call-filter.ts';
import { type CallLog, copyOf, type LogEntry, type WireBytes } from './call-log.ts';
import type { CallRecorder } from './recorder.ts';

/** What grpc-js tells of a call that it is serving. */
export interface Incoming {
  getPeer(): string;
  getDeadline(): Date | number;
}

/** Takes one worker's calls to the cluster's log, and to the recording if there is one. */
export class WorkerLog {
  constructor(
    private readonly log: CallLog,
    private readonly worker: number,
    /** The addresses of the cluster's workers, by index. */
    private readonly addresses: () => readonly string[],
  ) {}

  begin(method: Method, incoming: Incoming): CallObserver {
    const { log, worker } = this;
    if (!log.recorder) return new CallObserver(log, worker, method, undefined);
    const leftMs = Number(incoming.getDeadline()) - Date.now();
    const timeoutMs = Number.isFinite(leftMs) ? Math.max(0, leftMs) : undefined;
    return new CallObserver(log, worker, method, this.record(method.path, incoming.getPeer(), timeoutMs));
  }

  /** grpc-js itself refuses a method that no service has. */
  unknownMethod(path: string, client: string): void {
    const error = new RpcError(Code.UNIMPLEMENTED, `The server does not implement the method ${path}`);
    this.log.addUnknown(this.worker, path, error);
    this.record(path, client, undefined)?.end(error);
  }

  /**
   * Records a call that the worker makes to a client's own server, so that a replay can give the same answer. A call to
   * another worker is recorded there. The result takes the outcome.
   */
  readonly onOutgoing = (server: string, method: Method, request: object) => {
    const { recorder } = this.log;
    if (!recorder) return undefined;
    const port = parseAddress(server)?.port;
    if (this.addresses().some((address) => parseAddress(address)?.port === port)) return undefined;
    const call = recorder.begin({ worker: this.worker, path: method.path, outgoing: true, server });
    call.request(method.request.encode(request));
    call.halfClose();
    return (error: RpcError | undefined, response?: object) => {
      if (response) call.response(method.response.encode(response));
      call.end(error);
    };
  };

  private record(path: string, client: string, timeoutMs: number | undefined): CallRecorder | undefined {
    const { worker } = this;
    return this.log.recorder?.begin({ worker, path, server: this.addresses()[worker] ?? '', client, timeoutMs });
  }
}

/** Follows one call, from its first request to its status. */
export class CallObserver {
  /** For the requests that have no answer yet, oldest first. */
  private readonly unanswered: LogEntry[] = [];

  constructor(
    private readonly log: CallLog,
    private readonly worker: number,
    private readonly method: Method,
    private readonly recorded: CallRecorder | undefined,
  ) {}

  /** `request` is undefined when `bytes` could not be decoded. */
  request(bytes: Buffer, request: unknown, ops: ReadonlySet<string>): void {
    const { log, worker, method, recorded } = this;
    if (TENSORFLOW_CALLS(method)) this.unanswered.push(log.add(worker, method, bytes, request, ops));
    recorded?.request(bytes);
    if (!method.streaming) recorded?.halfClose();
  }

  halfClose(): void {
    this.recorded?.halfClose();
  }

  response(bytes: WireBytes, response: unknown): void {
    const entry = this.unanswered.shift();
    if (entry) this.log.answer(entry, this.method, bytes, response);
    this.recorded?.response(copyOf(bytes));
  }

  /** The method has no handler. */
  unserved(): void {
    this.log.addUnserved(this.method.path);
  }

  end(error: RpcError | undefined, byCaller: boolean): void {
    for (const entry of this.unanswered) this.log.end(entry, error);
    if (byCaller && error?.code === Code.CANCELLED) this.recorded?.cancel();
    else this.recorded?.end(error);
  }
}
