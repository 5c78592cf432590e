import type protobuf from 'protobufjs/light.js';
import { type Codec, codec, type Init } from '../schema/codec.ts';
import type { Messages, Services } from '../schema/generated/messages.ts';
import { builtIn } from '../schema/registry.ts';

export type ServiceName = keyof Services;
export type MethodName<S extends ServiceName> = keyof Services[S] & string;
export type RequestOf<S extends ServiceName, M extends keyof Services[S]> = Services[S][M] extends { request: infer R }
  ? R
  : never;
export type ResponseOf<S extends ServiceName, M extends keyof Services[S]> = Services[S][M] extends {
  response: infer R;
}
  ? R
  : never;

export interface Method<Request = unknown, Response = unknown> {
  readonly service: ServiceName;
  readonly name: string;
  /** Such as `/tensorflow.WorkerService/GetStatus`. */
  readonly path: string;
  /** Every method we speak streams both ways or neither. */
  readonly streaming: boolean;
  readonly request: Codec<Request>;
  readonly response: Codec<Response>;
}

/** What a handler knows about the call it serves. */
export interface CallContext {
  /** Aborted when the caller cancels, its deadline passes or its connection goes. */
  readonly signal: AbortSignal;
}

export type UnaryHandler<Request, Response> = (
  request: Request,
  call: CallContext,
) => Init<Response> | Promise<Init<Response>>;
export type StreamHandler<Request, Response> = (
  requests: AsyncIterable<Request>,
  call: CallContext,
) => AsyncIterable<Init<Response>>;

/** A service's implementation. A handler fails by throwing RpcError; a missing one answers UNIMPLEMENTED. */
export type Handlers<S extends ServiceName> = {
  [M in keyof Services[S]]?: Services[S][M] extends { streaming: true }
    ? StreamHandler<RequestOf<S, M>, ResponseOf<S, M>>
    : UnaryHandler<RequestOf<S, M>, ResponseOf<S, M>>;
};

const methodsByService = new Map<ServiceName, readonly Method[]>();

export function methodsOf(service: ServiceName): readonly Method[] {
  let methods = methodsByService.get(service);
  if (!methods) {
    const codecOf = (type: protobuf.Type | null) => codec(type!.fullName.slice(1) as keyof Messages) as Codec<unknown>;
    methods = (builtIn(service) as protobuf.Service).methodsArray.map((method) => ({
      service,
      name: method.name,
      path: `/${service}/${method.name}`,
      streaming: Boolean(method.requestStream),
      request: codecOf(method.resolvedRequestType),
      response: codecOf(method.resolvedResponseType),
    }));
    methodsByService.set(service, methods);
  }
  return methods;
}

export function methodOf<S extends ServiceName, M extends MethodName<S>>(
  service: S,
  name: M,
): Method<RequestOf<S, M>, ResponseOf<S, M>> {
  return methodsOf(service).find((method) => method.name === name) as Method<RequestOf<S, M>, ResponseOf<S, M>>;
}
