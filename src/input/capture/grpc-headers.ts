const TIMEOUT_UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };

/** What a block of HTTP/2 headers says of a gRPC call. Any header may be unknown in a capture that began late. */
export interface GrpcHeaders {
  readonly isRequest: boolean;
  readonly isResponse: boolean;
  /** False only when a header rules it out. */
  readonly isGrpc: boolean;
  readonly path: string | undefined;
  readonly timeoutMs: number | undefined;
  readonly code: number | undefined;
  readonly message: string;
}

/** Takes values by name. That of a header whose name is not known is under ''. */
export function grpcHeadersOf(headers: ReadonlyMap<string, string>): GrpcHeaders {
  const [, amount, unit = ''] = /^(\d{1,8})([HMSmun])$/.exec(headers.get('grpc-timeout') ?? '') ?? [];
  // Among trailers, a small number under a name from before the capture can only be the status.
  const status = headers.get('grpc-status') ?? headers.get('') ?? '';
  const http = headers.get(':status') ?? '200';
  const escaped = headers.get('grpc-message') ?? (http === '200' ? '' : `HTTP status ${http}`);
  const latin1 = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const contentType = headers.get('content-type') ?? 'application/grpc';
  return {
    isRequest: headers.has(':method') || headers.has(':path'),
    isResponse: headers.has(':status'),
    isGrpc: /^application\/grpc($|[+;])/.test(contentType) && (headers.get(':method') ?? 'POST') === 'POST',
    path: headers.get(':path'),
    timeoutMs: amount ? Number(amount) * TIMEOUT_UNIT_MS[unit]! : undefined,
    code: /^\d{1,2}$/.test(status) ? Number(status) : undefined,
    message: latin1 && Buffer.from(latin1, 'latin1').toString(),
  };
}
