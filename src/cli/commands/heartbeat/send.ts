import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { Heart } from '../../../client/heartbeat.ts';
import { codec } from '../../../schema/codec.ts';
import { WorkerShutdownMode } from '../../../schema/generated/messages.ts';
import type { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import { standardOutput } from '../../io/output.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../options/client.ts';
import { beatJson, beatLog, beatTable, writeUnlessClosed } from './report.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');

export interface HeartbeatOptions extends ClientOptions {
  format: ListingFormat;
}

export function addHeartbeatOptions(command: TfwireCommand): TfwireCommand {
  return addClientOptions(command.addOption(listingFormatOption()).addOption(sessionOption())).mayFail('lame');
}

/** Sends one serialized request to every chosen worker, and reports them all before failing for any. */
export function sendHeartbeat(request: Uint8Array, options: HeartbeatOptions): Promise<void> {
  const lameIsExpected = REQUEST.decode(request).shutdownMode === WorkerShutdownMode.SHUTDOWN_AFTER_TIMEOUT;
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, (worker) => {
      const heart = new Heart(worker, options.session);
      return heart.beat(request).finally(() => heart.release());
    });
    const beats = results.map(({ value }) => value);
    const output = standardOutput();
    if (options.format === 'json') writeUnlessClosed(output, beats.map(beatJson).join(''));
    else writeUnlessClosed(output, beatTable(beats, output.palette) + beatLog(beats, output.palette));
    const problems = beats.flatMap(({ state, problem }) =>
      problem && !(state === 'lame' && lameIsExpected) ? [problem] : [],
    );
    throwFailures([...failures, ...problems]);
  });
}
