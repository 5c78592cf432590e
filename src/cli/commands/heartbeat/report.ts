import { formatDuration } from '../../../base/duration.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatTimeOfDay, printable, printableJson } from '../../../base/text.ts';
import type { Beat } from '../../../client/heartbeat.ts';
import { formatMessage } from '../../../proto/print/printer.ts';
import { codec, enumName } from '../../../schema/codec.ts';
import { WorkerHealth } from '../../../schema/generated/messages.ts';
import { ClosedPipe } from '../../exit.ts';
import { formatTable } from '../../io/listing.ts';
import type { Output } from '../../io/output.ts';

const RESPONSE = codec('tensorflow.WorkerHeartbeatResponse');

/** How much of a lame worker's log is shown. JSON has all of it. */
const LOG_LINES = 3;

/** Returns false if the reader has gone, which must not change the verdict on the workers. */
export function writeUnlessClosed(output: Output, text: string): boolean {
  try {
    output.write(text);
    return true;
  } catch (error) {
    if (error instanceof ClosedPipe) return false;
    throw error;
  }
}

export function beatJson({ worker, state, answer, problem }: Beat): string {
  const head = `{"worker":${worker.index},"address":"${worker.address}","state":"${state}"`;
  if (!answer) return `${head},"response":null,"error":${printableJson(problem?.message)}}\n`;
  return `${head},"response":${formatMessage(RESPONSE.type, answer.bytes, { format: 'json', defaults: true })}}\n`;
}

export function beatTable(beats: readonly Beat[], palette: Palette): string {
  const rows = beats.map((beat) => [String(beat.worker.index), ...cells(beat, palette)]);
  return formatTable(['WORKER', 'ADDRESS', 'STATE', 'HEALTH', 'TIME'], rows, palette);
}

export function beatLine(beat: Beat, palette: Palette): string {
  return `${[palette.faint(formatTimeOfDay(Date.now())), `worker ${beat.worker.index}`, ...cells(beat, palette)].join('  ')}\n`;
}

/** The newest log entries of each lame worker, which say why it is lame. */
export function beatLog(beats: readonly Beat[], palette: Palette): string {
  const lines = beats.flatMap(({ worker, state, answer }) =>
    (state === 'lame' ? answer!.response.workerLog.slice(-LOG_LINES) : []).map(({ wallTime, logMessage }) => {
      const source = palette.faint(`${formatTimeOfDay(wallTime * 1000)} worker ${worker.index}:`);
      return `${source} ${printable(logMessage?.message ?? '')}\n`;
    }),
  );
  return lines.length > 0 ? `\n${lines.join('')}` : '';
}

function cells({ worker, state, answer }: Beat, palette: Palette): string[] {
  const paint = state === 'ok' ? palette.good : state === 'lame' ? palette.warning : palette.bad;
  if (!answer) return [worker.address, paint(state), '-', '-'];
  const health = enumName(WorkerHealth, answer.response.healthStatus);
  return [worker.address, paint(state), paint(health), formatDuration(answer.roundTripMs)];
}
