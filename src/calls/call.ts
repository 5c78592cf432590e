// The one model of a call, whether it comes from a capture, a recording or the simulator's log.
import { BoundedMap } from '../base/bounded-map.ts';
import type { Loss } from '../input/capture/events.ts';
import { type Method, methodsOf, type ServiceName } from '../rpc/services.ts';
import { Code, codeName } from '../rpc/status.ts';
import type { Services } from '../schema/generated/messages.ts';

/** A request or a response. */
export interface Payload {
  /** Undefined when the message is not there whole. */
  readonly bytes: Uint8Array | undefined;
  /** As it was sent. */
  readonly size: number;
  readonly loss?: Loss | 'not kept' | 'not paired' | undefined;
  /** Set when `bytes` is the message without its long tensors and lists. */
  readonly isAbridged?: boolean;
}

/** A unary call, or one request on a stream with its response. */
export interface Call {
  /** Milliseconds since 1970. */
  readonly timeMs: number | undefined;
  readonly durationMs: number | undefined;
  worker: number | undefined;
  /** Both are empty when the method is not known. */
  readonly service: string;
  readonly method: string;
  /** Set when the method was worked out from the messages. It holds the other methods that fit as well. */
  readonly inferred?: readonly string[] | undefined;
  readonly request: Payload | undefined;
  readonly response: Payload | undefined;
  /** A gRPC status by name, or PENDING. Undefined when the input does not show it. */
  readonly status: string | undefined;
  readonly error: string;
  /** In a replay, the status that it had the first time. */
  readonly recordedStatus?: string | undefined;
  readonly client?: string | undefined;
  readonly server?: string | undefined;
  /** Set when `worker` made the call, to a server outside its cluster. */
  readonly isOutgoing?: boolean | undefined;
}

/** What is known of a call from the calls before it. */
export interface CallContext {
  /** Every op that it runs, those in functions and graphs too. */
  readonly ops: readonly string[];
  /** Serialized WorkerHeartbeatRequests and WorkerHeartbeatResponses, whichever call carried their bytes. */
  readonly heartbeats: readonly Uint8Array[];
  readonly heartbeatResponses: readonly Uint8Array[];
  /** The DataType of each output of its eager ops, or 0 where that is not known. */
  readonly outputTypes: readonly number[];
}

export const TENSORFLOW_SERVICES = [
  'tensorflow.eager.EagerService',
  'tensorflow.WorkerService',
  'tensorflow.MasterService',
] as const;

export const WORKER_SERVICES: readonly ServiceName[] = [
  ...TENSORFLOW_SERVICES,
  'tfwire.WorkerControl',
  'tfwire.OutfeedControl',
  'tfwire.Simulator',
];

type MessagesOf<Service> = {
  [Name in keyof Service]: Service[Name] extends { request: infer Request; response: infer Response }
    ? { readonly method: Name; readonly request: Request | undefined; readonly response: Response | undefined }
    : never;
}[keyof Service];

/** The messages of one of TensorFlow's calls as objects, told apart by `method`. */
export type Decoded =
  | MessagesOf<Services['tensorflow.eager.EagerService']>
  | MessagesOf<Services['tensorflow.WorkerService']>
  | MessagesOf<Services['tensorflow.MasterService']>;

const MAX_SHARED_BYTES = 16;
const sharedResponses = new BoundedMap<string, unknown>(256);

const methodsByService = new Map<string, ReadonlyMap<string, Method>>();

export function workerMethod({ service, method }: Pick<Call, 'service' | 'method'>): Method | undefined {
  const name = service as ServiceName;
  if (!methodsByService.has(name) && WORKER_SERVICES.includes(name)) {
    methodsByService.set(name, new Map(methodsOf(name).map((each) => [each.name, each])));
  }
  return methodsByService.get(name)?.get(method);
}

/** Undefined for a call that is not TensorFlow's. A message that is missing or damaged is undefined. */
export function decodeCall(call: Pick<Call, 'service' | 'method' | 'request' | 'response'>): Decoded | undefined {
  const method = call.service.startsWith('tensorflow.') ? workerMethod(call) : undefined;
  if (!method) return undefined;
  const request = decodeOrSkip(method.request, call.request?.bytes);
  return { method: method.name, request, response: decodeResponse(method, call.response?.bytes) } as Decoded;
}

/** Most responses are one of a few short ones, such as a shape, so callers share the objects and must not change them. */
function decodeResponse(method: Method, bytes: Uint8Array | undefined): unknown {
  if (!bytes || bytes.length > MAX_SHARED_BYTES) return decodeOrSkip(method.response, bytes);
  let key = method.name;
  for (const byte of bytes) key += String.fromCharCode(0x100 + byte);
  if (!sharedResponses.has(key)) sharedResponses.set(key, decodeOrSkip(method.response, bytes));
  return sharedResponses.get(key);
}

export function decodeOrSkip<T>(codec: { decode(bytes: Uint8Array): T }, bytes: Uint8Array | undefined): T | undefined {
  try {
    return bytes && codec.decode(bytes);
  } catch {
    return undefined;
  }
}

/** RunStep and RunGraph may answer OK and put the step's failure in the response. */
export function failureInBody(response: unknown): { code: number; message: string } | undefined {
  const { statusCode = Code.OK, statusErrorMessage = '' } = (response ?? {}) as {
    statusCode?: number;
    statusErrorMessage?: string;
  };
  return statusCode === Code.OK ? undefined : { code: statusCode, message: statusErrorMessage };
}

/** The call with the status that its client acts on. */
export function withBodyStatus<C extends Call>(call: C, decoded: Decoded | undefined): C {
  const failure = failureInBody(decoded?.response);
  return failure ? { ...call, status: codeName(failure.code), error: failure.message } : call;
}

/** `/tensorflow.WorkerService/GetStatus` as its two parts. */
export function splitPath(path: string): { service: string; method: string } {
  const slash = path.lastIndexOf('/');
  return { service: path.slice(0, Math.max(0, slash)).replace(/^\//, ''), method: path.slice(slash + 1) };
}

/** Whether `wanted`, a bare name or a path in any letter case, names the call's method. */
export function isMethod({ service, method }: Pick<Call, 'service' | 'method'>, wanted: string): boolean {
  const dotted = `.${wanted.replaceAll('/', '.').replace(/^\./, '')}`;
  return `.${service}.${method}`.toLowerCase().endsWith(dotted.toLowerCase());
}
