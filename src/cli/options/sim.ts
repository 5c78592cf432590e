import { Option } from 'commander';
import type { ScenarioText } from '../../schema/generated/messages.ts';
import type { Cluster } from '../../sim/cluster.ts';
import { MAX_CORES, MAX_DEPTH, MAX_PORT, MAX_WORKERS } from '../../sim/limits.ts';
import type { SimFlags } from '../../sim/scenario/setup.ts';
import { refuseTerminalInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { tuneHeap } from '../tune-heap.ts';
import { duration, integer } from './values.ts';

export type SimOptions = SimFlags;

/** The SIM flags. None has a default here, since only a flag that is given overrides the scenario. */
export function simOptions(): Option[] {
  const option = (flags: string, about: string, parse: (text: string) => number) =>
    new Option(flags, about).argParser(parse);
  return [
    new Option('--scenario <name|file>', 'a scenario file, or a name from `tfwire sim scenarios` (default: training)'),
    option('--workers <n>', 'how many workers (default: 1)', integer(1, MAX_WORKERS)),
    option('--cores <n>', 'TPU cores on each worker (default: 2)', integer(1, MAX_CORES)),
    option('--port <port>', 'the port of worker 0; the others follow (default: any free)', integer(0, MAX_PORT)),
    option('--seed <n>', 'the same seed gives the same data (default: 0)', integer()),
    new Option(
      '--outfeed <tensors>',
      "what each core produces: 'float32[2,3]', a tuple 'step:int64[],loss:float32[]', or none",
    ),
    new Option('--replay <path>', 'produce what is in a .npy file or an earlier drain').conflicts('outfeed'),
    option('--steps <n>', 'items on each core (default: 10, or 5 of the demo)', integer()),
    new Option('--fill <how>', 'step makes every element of item k equal k').choices(['random', 'step']),
    option('--pace <duration>', 'the time from one item to the next (default: 0)', duration),
    option('--depth <n>', 'items a core queues before its producer waits (default: 4096)', integer(1, MAX_DEPTH)),
  ];
}

/** The flags of `sim start` and `sim run`, whose workers serve other programs. */
export function servingOptions(): Option[] {
  return [
    ...simOptions(),
    new Option('--job <name>', "the workers' job; TPUEstimator expects tpu_worker (default: worker)"),
    new Option('--storage <dir>', 'let ops read and write checkpoints and summaries below this directory'),
    new Option('--record <file>', "write every call to this file, in gRPC's binary log format, for `tfwire calls`"),
    new Option('--respawn <duration>', 'bring a worker back this long after it ends').argParser(duration),
  ];
}

export async function readScenario(name: string): Promise<ScenarioText> {
  if (name === '-') refuseTerminalInput();
  return (await import('../../sim/scenario/read.ts')).findScenario(name);
}

/** Loads the simulator, which most runs of most commands never need. */
export async function startCluster(options: SimOptions): Promise<Cluster> {
  if (options.scenario === '-') refuseTerminalInput();
  const cluster = await (await import('../../sim/cluster.ts')).startCluster(options, notice);
  tuneHeap(cluster.workers.length);
  return cluster;
}
