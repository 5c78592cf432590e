import { formatDuration } from '../../../common/duration.ts';
import { TfwireError } from '../../../common/error.ts';
import type { Palette } from '../../../common/palette.ts';
import { formatBytes, printable } from '../../../common/text.ts';
import { type Method, methodsOf, type ServiceName } from '../../../rpc/services.ts';
import { Code, codeName } from '../../../rpc/status.ts';
import type { EnqueueRequest, LoggedCall } from '../../../schema/generated/messages.ts';
import { type Format, formatMessage } from '../../../wire/print/printer.ts';
import type { Output } from '../../io/output.ts';
import { jsonLine } from '../../listing.ts';

export type LogFormat = 'pretty' | 'summary' | 'json';

export function printCalls(calls: readonly LoggedCall[], format: LogFormat, output: Output): void {
  for (const call of calls) {
    const method = methodsOf(call.service as ServiceName).find(({ name }) => name === call.method)!;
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
    ops: opsOf(call, method),
    status: statusName(call),
    error: error || null,
    durationMs: durationMs && Number(durationMs.toFixed(3)),
    requestBytes,
    abridged,
  });
  const request = requestText(call, method, 'json') ?? 'null';
  return `${head.slice(0, -2)},"request":${request}}\n`;
}

function asText(call: LoggedCall, method: Method, format: LogFormat, palette: Palette): string {
  const paint = call.durationMs === null ? palette.warning : call.status === Code.OK ? palette.good : palette.bad;
  const ops = opsOf(call, method);
  const heading = [
    palette.faint(new Date(call.timeMs).toISOString().slice(11, 23)),
    `worker ${call.worker}`,
    palette.strong(method.name) + (ops.length > 0 ? ` ${printable(ops.join(','))}` : ''),
    paint(statusName(call)) + (call.durationMs === null ? '' : palette.faint(` ${formatDuration(call.durationMs)}`)),
  ].join('  ');
  const error = printable(call.error);
  if (format === 'summary') return `${heading}${error && `  ${error}`}\n`;
  // Comments on the values of a tensor that was cut short would be false.
  const request = requestText(call, method, call.abridged ? 'text' : 'pretty', palette);
  const body = [
    error && palette.bad(`# ${error}`),
    call.abridged && palette.faint(`# ${formatBytes(call.requestBytes)}, ${request ? 'abridged' : 'not kept'}`),
    request,
  ];
  return `${[heading, ...body.filter(Boolean)].join('\n').replaceAll('\n', '\n  ')}\n`;
}

function statusName({ status, durationMs }: LoggedCall): string {
  return durationMs === null ? 'PENDING' : codeName(status);
}

/** The ops that an eager request runs, each named once. */
function opsOf({ request }: LoggedCall, method: Method): string[] {
  if (method.request.type.name !== 'EnqueueRequest') return [];
  const { queue } = method.request.decode(Buffer.from(request)) as EnqueueRequest;
  return [...new Set(queue.flatMap(({ operation }) => (operation ? [operation.name] : [])))];
}

/** Undefined for a request that was not kept, or that the worker's lenient decoder took and the printer will not. */
function requestText(call: LoggedCall, method: Method, format: Format, palette?: Palette): string | undefined {
  if (call.abridged && call.request.length === 0) return undefined;
  try {
    return formatMessage(method.request.type, Buffer.from(call.request), {
      format,
      palette,
      discardUnknown: format === 'json',
    });
  } catch (error) {
    if (error instanceof TfwireError) return undefined;
    throw error;
  }
}
