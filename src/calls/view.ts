// The one view of calls, for `tfwire calls` and `tfwire sim log`.

import type { Sink } from '../base/bytes.ts';
import { formatDuration } from '../base/duration.ts';
import { TfwireError } from '../base/error.ts';
import { Out } from '../base/out.ts';
import { NO_COLOR, type Palette } from '../base/palette.ts';
import { formatBytes, printable, printableJson } from '../base/text.ts';
import { type Format, messagePrinter } from '../proto/print/printer.ts';
import { codeName } from '../rpc/status.ts';
import type { LoggedCall } from '../schema/generated/messages.ts';
import { Schema } from '../schema/lookup.ts';
import type { MessageType } from '../schema/message-type.ts';
import { UNTYPED } from '../schema/message-type.ts';
import { builtInType } from '../schema/type-source.ts';
import { type Call, type CallContext, type Decoded, decodeCall, type Payload } from './call.ts';
import { Methods } from './infer-method.ts';
import { type Statement, statementOf } from './statement.ts';

export type CallFormat = 'summary' | 'pretty' | 'json';

export interface ViewOptions {
  readonly format: CallFormat;
  readonly palette?: Palette | undefined;
  readonly schema?: Schema | undefined;
  /** Adds `client` and `server` to JSON. */
  readonly withAddresses?: boolean;
}

const STATEMENT_COLUMNS = 42;
const RESULT_COLUMNS = 16;
/** A message of another service is spelled out on its line up to this size, and otherwise given by its size. */
const MAX_INLINE_BYTES = 80;

export class CallPrinter {
  private readonly out: Out;
  private readonly palette: Palette;
  private readonly methods: Methods;
  private readonly texts: MessageTexts;

  constructor(
    private readonly options: ViewOptions,
    sink: Sink,
  ) {
    const { palette = NO_COLOR, schema = new Schema() } = options;
    this.out = new Out(sink);
    this.palette = palette;
    this.methods = new Methods(schema);
    this.texts = new MessageTexts(options.format === 'pretty' ? palette : NO_COLOR, schema);
  }

  /** Times are shown from `startMs`. Output is buffered until `flush`. */
  print(call: Call, decoded: Decoded | undefined, context: CallContext, startMs: number): void {
    const { format } = this.options;
    if (format === 'json') {
      this.out.write(this.json(call, context));
      return;
    }
    this.out.write(`${this.line(call, decoded, context, startMs)}\n`);
    if (format === 'pretty') this.out.write(this.body(call, context));
  }

  flush(): void {
    this.out.flush();
  }

  private line(call: Call, decoded: Decoded | undefined, context: CallContext, startMs: number): string {
    const { palette } = this;
    const { timeMs, worker, status = '?', durationMs, error, inferred } = call;
    const { text, result } = decoded ? statementOf(decoded, context) : this.otherStatement(call);
    const paint =
      status === 'OK' ? palette.good : status === 'PENDING' || status === '?' ? palette.warning : palette.bad;
    let line = timeMs === undefined ? '' : `${palette.faint(secondsText(timeMs - startMs))}  `;
    if (worker !== undefined) line += `worker ${worker}  `;
    const statement = printable(text).padEnd(STATEMENT_COLUMNS);
    // A long statement takes its room from the result, so that the statuses stay in line.
    const outcome = printable(result && `-> ${result}  `).padEnd(STATEMENT_COLUMNS + RESULT_COLUMNS - statement.length);
    line += `${palette.strong(statement)}  ${outcome}${paint(status)}`;
    if (durationMs !== undefined) line += `  ${palette.faint(formatDuration(durationMs))}`;
    if (error) line += `  ${printable(oneLine(error))}`;
    const notes = lossesOf(call, decoded);
    if (call.recordedStatus) notes.push(`recorded: ${call.recordedStatus}`);
    if (call.isOutgoing) notes.push(`the worker called ${call.server}`);
    if (inferred) notes.push(`inferred: ${[call.method, ...inferred].join(' or ')}`);
    return notes.length > 0 ? `${line}  ${palette.faint(printable(`# ${notes.join('; ')}`))}` : line;
  }

  private otherStatement(call: Call): Statement {
    const { service, method, request, response } = call;
    const type = this.typeOf(call);
    const brief = (payload: Payload | undefined, as: MessageType | undefined) => {
      if (!payload?.bytes || payload.size === 0) return '';
      const text = as && payload.size <= MAX_INLINE_BYTES ? this.texts.of(as, payload.bytes, 'text') : undefined;
      return text === undefined ? formatBytes(payload.size) : oneLine(text);
    };
    const name = method ? `${service.slice(service.lastIndexOf('.') + 1)}.${method}` : '(unknown method)';
    return { text: `${name}(${brief(request, type?.request)})`, result: brief(response, type?.response) };
  }

  private body(call: Call, { heartbeats, heartbeatResponses }: CallContext): string {
    const { faint } = this.palette;
    const type = this.typeOf(call);
    const part = (noun: string, payload: Payload | undefined, as: MessageType, carried: string[]) => {
      if (!payload?.bytes) return [];
      // Comments on the values of a tensor that was abridged would be false.
      const text = this.texts.of(as, payload.bytes, payload.isAbridged ? 'text' : 'pretty');
      const state = text === undefined ? ', damaged' : payload.isAbridged ? ', abridged' : '';
      const heading = `# ${noun}${as === UNTYPED ? '' : `: ${as.shortName}`}, ${formatBytes(payload.size)}${state}`;
      return [faint(heading), ...carried.map((each) => faint(`# heartbeat: ${each}`)), text ?? ''];
    };
    const texts = (name: string, messages: readonly Uint8Array[]) =>
      messages.flatMap((bytes) => this.texts.of(builtInType(name), bytes, 'text') ?? []).map(oneLine);
    const sent = texts('tensorflow.WorkerHeartbeatRequest', heartbeats).map((text) => text || 'empty, a ping');
    const lines = [
      call.method && faint(printable(`# /${call.service}/${call.method}${call.server ? ` at ${call.server}` : ''}`)),
      ...part('request', call.request, type?.request ?? UNTYPED, sent),
      ...part(
        'response',
        call.response,
        type?.response ?? UNTYPED,
        texts('tensorflow.WorkerHeartbeatResponse', heartbeatResponses).map((text) => text || 'empty, so OK'),
      ),
    ].filter(Boolean);
    return lines.length > 0 ? `  ${lines.join('\n').replaceAll('\n', '\n  ')}\n` : '';
  }

  private json(call: Call, { ops, heartbeats }: CallContext): string {
    const { timeMs, durationMs, request, response, inferred } = call;
    const type = this.typeOf(call);
    const [requestJson, responseJson] = [
      type && request?.bytes && this.texts.of(type.request, request.bytes, 'json'),
      type && response?.bytes && this.texts.of(type.response, response.bytes, 'json'),
    ];
    const losses = lossesOf(call, type && { request: requestJson, response: responseJson });
    const head = printableJson({
      time: timeMs === undefined ? null : new Date(timeMs).toJSON(),
      worker: call.worker ?? null,
      ...(this.options.withAddresses && { client: call.client ?? null, server: call.server ?? null }),
      service: call.service || null,
      method: call.method || null,
      inferred: inferred && true,
      alternatives: inferred?.length ? inferred : undefined,
      ops,
      status: call.status ?? null,
      recordedStatus: call.recordedStatus,
      error: call.error || null,
      durationMs: durationMs === undefined ? null : Math.round(durationMs * 1000) / 1000,
      requestBytes: request?.size ?? 0,
      abridged: request?.isAbridged ?? false,
      responseAbridged: response?.isAbridged || undefined,
      incomplete: losses.join('; ') || undefined,
    });
    const sent = heartbeats.flatMap(
      (bytes) => this.texts.of(builtInType('tensorflow.WorkerHeartbeatRequest'), bytes, 'json') ?? [],
    );
    return `${head.slice(0, -1)},"heartbeats":[${sent}],"request":${requestJson ?? null},"response":${responseJson ?? null}}\n`;
  }

  private typeOf({ service, method }: Call) {
    return this.methods.at(`/${service}/${method}`).type;
  }
}

/** Prints messages to strings through one buffer, since a new printer for each would cost more than the printing. */
class MessageTexts {
  private chunks: Buffer[] = [];
  private readonly out = new Out({ write: (data) => this.chunks.push(Buffer.from(data)) });
  private readonly printers = new Map<Format, ReturnType<typeof messagePrinter>>();

  constructor(
    private readonly palette: Palette,
    private readonly schema: Schema,
  ) {}

  /** Undefined for bytes that are not a message of this type. */
  of(type: MessageType, bytes: Uint8Array, format: Format): string | undefined {
    const { out, schema } = this;
    const palette = format === 'pretty' ? this.palette : NO_COLOR;
    const print =
      this.printers.get(format) ?? messagePrinter(out, { format, palette, schema, discardUnknown: format === 'json' });
    this.printers.set(format, print);
    try {
      print(type, bytes);
      if (this.chunks.length === 0) return out.bytes.toString('utf8', 0, Math.max(0, out.pos - 1));
      out.flush();
      return Buffer.concat(this.chunks).toString().slice(0, -1);
    } catch (error) {
      // A printer that has thrown may be in the middle of a message.
      this.printers.delete(format);
      if (error instanceof TfwireError) return undefined;
      throw error;
    } finally {
      out.pos = 0;
      this.chunks = [];
    }
  }
}

/** A call from a simulator's log, in the form that the printer takes. */
export function fromLog(logged: LoggedCall): [Call, Decoded | undefined, CallContext] {
  const payload = (bytes: Uint8Array, size: number, isAbridged: boolean): Payload =>
    isAbridged && bytes.length === 0
      ? { bytes: undefined, size, isAbridged, loss: 'not kept' }
      : // protobufjs gives an absent bytes field as a plain array.
        { bytes: Buffer.from(bytes), size, isAbridged };
  const { timeMs, durationMs, worker, service, method, error, response } = logged;
  const call: Call = {
    timeMs,
    durationMs: durationMs ?? undefined,
    worker,
    service,
    method,
    request: payload(logged.request, logged.requestBytes, logged.abridged),
    response: Object.hasOwn(logged, 'response')
      ? payload(response!, logged.responseBytes, logged.responseAbridged)
      : undefined,
    status: durationMs === null ? 'PENDING' : codeName(logged.status),
    error,
  };
  return [call, decodeCall(call), logged];
}

/** `read` holds what could be decoded, if the method's types are known. */
function lossesOf(call: Call, read: { readonly request: unknown; readonly response: unknown } | undefined): string[] {
  const losses: string[] = [];
  for (const noun of ['request', 'response'] as const) {
    const payload = call[noun];
    if (payload?.loss)
      losses.push(`the ${noun}${payload.size ? ` of ${formatBytes(payload.size)}` : ''} was ${payload.loss}`);
    else if (payload && read && read[noun] === undefined) losses.push(`the ${noun} is damaged`);
  }
  return losses;
}

function secondsText(ms: number): string {
  const whole = Math.round(Math.abs(ms));
  return `${ms <= -0.5 ? '-' : ''}${Math.floor(whole / 1000)}.${`${1000 + (whole % 1000)}`.slice(1)}`.padStart(6);
}

function oneLine(text: string): string {
  return text.replace(/\s*\n\s*/g, ' ');
}
