import { formatDuration } from '../../../base/duration.ts';
import { TfwireError } from '../../../base/error.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatBytes, formatTimeOfDay, printable } from '../../../base/text.ts';
import { workerMethod } from '../../../calls/call.ts';
import { type Format, formatMessage } from '../../../proto/print/printer.ts';
import type { Method } from '../../../rpc/services.ts';
import { Code, codeName } from '../../../rpc/status.ts';
import { codec } from '../../../schema/codec.ts';
import type { EnqueueRequest, LoggedCall, QueueItem } from '../../../schema/generated/messages.ts';
import type { MessageType } from '../../../schema/message-type.ts';
import { jsonLine } from '../../io/listing.ts';
import type { Output } from '../../io/output.ts';

export type LogFormat = 'pretty' | 'summary' | 'json';

export function printCalls(calls: readonly LoggedCall[], format: LogFormat, output: Output): void {
  for (const call of calls) {
    const method = workerMethod(call);
    if (!method) continue;
    output.write(format === 'json' ? asJson(call, method) : asText(call, method, format, output.palette));
  }
}

function asJson(call: LoggedCall, method: Method): string {
  const { worker, service, durationMs, error, requestBytes, abridged } = call;
  const head = jsonLine({
    time: new Date(call.timeMs).toISOString(),
    worker,
    service,
    method: method.name,
    ops: distinct(queueOf(call, method).map(({ operation }) => operation?.name)),
    status: statusName(call),
    error: error || null,
    durationMs: durationMs && Number(durationMs.toFixed(3)),
    requestBytes,
    abridged,
  });
  const request = requestText(call, method, 'json') ?? 'null';
  const heartbeats = heartbeatTexts(call, 'json');
  return `${head.slice(0, -2)},"heartbeats":[${heartbeats.join()}],"request":${request}}\n`;
}

function asText(call: LoggedCall, method: Method, format: LogFormat, palette: Palette): string {
  const paint = call.durationMs === null ? palette.warning : call.status === Code.OK ? palette.good : palette.bad;
  const items = distinct(queueOf(call, method).map(({ operation, item }) => operation?.name ?? fieldName(item)));
  const heading = [
    palette.faint(formatTimeOfDay(call.timeMs)),
    `worker ${call.worker}`,
    palette.strong(method.name) + (items.length > 0 ? ` ${printable(items.join(','))}` : ''),
    paint(statusName(call)) + (call.durationMs === null ? '' : palette.faint(` ${formatDuration(call.durationMs)}`)),
  ].join('  ');
  const error = printable(call.error);
  if (format === 'summary') return `${heading}${error && `  ${error}`}\n`;
  // Comments on the values of a tensor that was cut short would be false.
  const request = requestText(call, method, call.abridged ? 'text' : 'pretty', palette);
  const heartbeats = heartbeatTexts(call, 'text').map((text) => text.replace(/\s*\n\s*/g, ' ') || 'empty, a ping');
  const body = [
    error && palette.bad(`# ${error}`),
    call.abridged && palette.faint(`# ${formatBytes(call.requestBytes)}, ${request ? 'abridged' : 'not kept'}`),
    ...heartbeats.map((text) => palette.faint(`# heartbeat: ${text}`)),
    request,
  ];
  return `${[heading, ...body.filter(Boolean)].join('\n').replaceAll('\n', '\n  ')}\n`;
}

function statusName({ status, durationMs }: LoggedCall): string {
  return durationMs === null ? 'PENDING' : codeName(status);
}

function queueOf({ request }: LoggedCall, method: Method): QueueItem[] {
  if (method.request.type.shortName !== 'EnqueueRequest') return [];
  return (method.request.decode(Buffer.from(request)) as EnqueueRequest).queue;
}

function distinct(names: readonly (string | undefined)[]): string[] {
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** As the .proto spells it. */
function fieldName(property: string | undefined): string | undefined {
  return property?.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

function heartbeatTexts({ heartbeats }: LoggedCall, format: Format): string[] {
  const { type } = codec('tensorflow.WorkerHeartbeatRequest');
  return heartbeats.flatMap((bytes) => messageText(type, bytes, format) ?? []);
}

/** Undefined for a request that was not kept. */
function requestText(call: LoggedCall, method: Method, format: Format, palette?: Palette): string | undefined {
  if (call.abridged && call.request.length === 0) return undefined;
  // protobufjs gives an absent bytes field as a plain array.
  return messageText(method.request.type, Buffer.from(call.request), format, palette);
}

/** Undefined for bytes that the printer refuses, though the worker's lenient decoder may have taken them. */
function messageText(type: MessageType, bytes: Uint8Array, format: Format, palette?: Palette): string | undefined {
  try {
    return formatMessage(type, bytes, { format, palette, discardUnknown: format === 'json' });
  } catch (error) {
    if (error instanceof TfwireError) return undefined;
    throw error;
  }
}
