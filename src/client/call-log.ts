import type { Sink } from '../base/bytes.ts';
import { capture } from '../base/out.ts';
import { CallPrinter, fromLog, type ViewOptions } from '../calls/view.ts';
import type { LoggedCall } from '../schema/generated/messages.ts';
import type { Simulator } from './control/simulator.ts';

export interface CallQuery {
  /** Only calls to this gRPC method. */
  readonly method?: string | undefined;
  /** Only calls that run this op. */
  readonly op?: string | undefined;
  /** Only this many of the newest. */
  readonly count?: number | undefined;
}

/** A line of `tfwire sim log --format json`. Messages are in ProtoJSON. */
export interface CallRow {
  readonly time: string;
  readonly worker: number;
  readonly service: string;
  readonly method: string;
  readonly ops: string[];
  readonly status: string;
  readonly error: string | null;
  readonly durationMs: number | null;
  readonly requestBytes: number;
  readonly abridged: boolean;
  readonly responseAbridged?: true;
  readonly incomplete?: string;
  readonly heartbeats: Record<string, unknown>[];
  readonly request: Record<string, unknown> | null;
  readonly response: Record<string, unknown> | null;
}

/** The simulators' calls, oldest first. `dropped` counts the older ones that were wanted and that the log no longer has. */
export async function readCallLog(
  simulators: readonly Simulator[],
  { method, op, count = 0 }: CallQuery,
): Promise<{ calls: LoggedCall[]; dropped: number }> {
  const logs = await Promise.all(
    simulators.map(async (simulator) => {
      const { calls, dropped } = await simulator.call('ReadCallLog', { workers: simulator.workers, method, op, count });
      return { calls: calls.map((call) => simulator.renumbered(call)), dropped };
    }),
  );
  const calls = logs.flatMap((log) => log.calls).sort((a, b) => a.timeMs - b.timeMs);
  const hasAll = count > 0 && calls.length >= count;
  return { calls: calls.slice(-count), dropped: hasAll ? 0 : logs.reduce((sum, log) => sum + log.dropped, 0) };
}

export function printCallLog(calls: readonly LoggedCall[], options: ViewOptions, sink: Sink): void {
  const printer = new CallPrinter(options, sink);
  for (const call of calls) printer.print(...fromLog(call), calls[0]!.timeMs);
  printer.flush();
}

export async function readCallRows(simulators: readonly Simulator[], query: CallQuery = {}): Promise<CallRow[]> {
  const { calls } = await readCallLog(simulators, query);
  const lines = capture((sink) => printCallLog(calls, { format: 'json' }, sink)).split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
