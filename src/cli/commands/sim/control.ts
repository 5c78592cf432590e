import { TfwireError } from '../../../base/error.ts';
import { RETRY_DELAYS_MS, type Worker } from '../../../client/worker.ts';
import { type MethodName, methodOf, type RequestOf, type ResponseOf } from '../../../rpc/services.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import type { Init } from '../../../schema/codec.ts';
import type { WorkerState } from '../../../schema/generated/messages.ts';
import type { TfwireCommand } from '../../command.ts';
import { controlPort, describes } from '../../endings.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';
import { withWorkers } from '../../options/target.ts';

type Simulator = 'tfwire.Simulator';

/** These change nothing, so another worker can be asked if the first ends just then. */
const READS: readonly MethodName<Simulator>[] = ['DescribeCluster', 'ReadCallLog'];

/** How a worker that is ending turns a call away unread. */
const NEVER_SERVED = /Stream refused by server|the worker has ended/;

/** One simulator, and those of its workers that the command is about. */
export class Control {
  constructor(
    private readonly gateway: Worker,
    /** Each worker's place in the target list, by its task index. */
    private readonly places: ReadonlyMap<number, number>,
    /** Finds the same simulator again, through whichever of its workers answers. */
    private readonly findAgain: () => Promise<Control>,
  ) {}

  /** Task indexes, as requests name workers. */
  get workers(): number[] {
    return [...this.places.keys()];
  }

  /** The same message, with its worker numbered as --worker numbers it. */
  renumbered<T extends { worker: number }>(message: T): T {
    return Object.assign(message, { worker: this.places.get(message.worker) });
  }

  async call<M extends MethodName<Simulator>>(
    name: M,
    request: Init<RequestOf<Simulator, M>>,
    retries = RETRY_DELAYS_MS.length,
  ): Promise<ResponseOf<Simulator, M>> {
    try {
      return await this.gateway.call(methodOf('tfwire.Simulator', name), request);
    } catch (error) {
      const wasLost = error instanceof TfwireError && error.kind === 'unreachable';
      if (!wasLost || !(READS.includes(name) || NEVER_SERVED.test(error.message)) || retries === 0)
        throw plainly(error);
      return (await this.findAgain()).call(name, request, retries - 1);
    }
  }
}

export function addControlOptions(command: TfwireCommand): TfwireCommand {
  return addClientOptions(command).usesEnvironment(
    'TFWIRE_CONTROL',
    'Set by `tfwire sim run`: where to ask about the workers when none of them answers.',
  );
}

/** Runs `ask` on each simulator that has a chosen worker, and returns the answers. There is usually one. */
export async function askSimulators<T>(options: ClientOptions, ask: (control: Control) => Promise<T>): Promise<T[]> {
  const answers: T[] = [];
  await withClient({ ...options, worker: undefined }, async (all) => {
    // The list is read twice because a chosen worker that has ended is reached through one that was not chosen.
    await withWorkers({ ...options, target: all.map(({ address }) => address).join() }, async (chosen) => {
      const spare = controlPort(all[0]!);
      try {
        for (const control of await findControls(chosen, all, spare)) answers.push(await ask(control));
      } finally {
        spare?.close();
      }
    });
  });
  return answers;
}

/** The states that the answers hold, in the order of the target list. */
export async function statesAfter(
  options: ClientOptions,
  ask: (control: Control) => Promise<{ workers: WorkerState[] }>,
): Promise<WorkerState[]> {
  const answers = await askSimulators(options, async (control) => {
    return (await ask(control)).workers.map((state) => control.renumbered(state));
  });
  return answers.flat().sort((a, b) => a.worker - b.worker);
}

/** Asks one address after another until every chosen worker has been found in some simulator's cluster. */
async function findControls(chosen: readonly Worker[], all: readonly Worker[], spare?: Worker): Promise<Control[]> {
  const controls: Control[] = [];
  const unplaced = new Set(chosen);
  const others = all.filter(({ index }) => !chosen.some((worker) => worker.index === index));
  const failures = new Map<Worker, TfwireError>();
  for (const gateway of [...(spare ? [spare] : []), ...chosen, ...others]) {
    if (unplaced.size === 0) break;
    try {
      const { worker: own } = await gateway.identify();
      const { workers } = await gateway.call(methodOf('tfwire.Simulator', 'DescribeCluster'), {}, { repeatable: true });
      const places = new Map<number, number>();
      for (const worker of unplaced) {
        // A worker that answered is known by what it says, since its port may be a forwarded one.
        const task = worker === gateway ? own : workers.find((state) => describes(state, worker))?.worker;
        if (task === undefined) continue;
        places.set(task, worker.index);
        unplaced.delete(worker);
      }
      const placed = chosen.filter(({ index }) => [...places.values()].includes(index));
      const findAgain = async () => (await findControls(placed, all, spare))[0]!;
      if (places.size > 0) controls.push(new Control(gateway, places, findAgain));
    } catch (error) {
      // These calls pass a hanging worker, so silence means that the whole process is stuck.
      if (!(error instanceof TfwireError) || (error.kind === 'timeout' && gateway !== spare)) throw error;
      failures.set(gateway, error);
    }
  }
  const [lost] = unplaced;
  if (lost) throw failures.get(lost);
  return controls;
}

/** A refusal here is about the command line or the chosen workers, and not about whichever worker carried it. */
function plainly(error: unknown): unknown {
  const cause = error instanceof TfwireError && error.cause;
  if (!(cause instanceof RpcError)) return error;
  if (cause.code === Code.INVALID_ARGUMENT) return new TfwireError('usage', cause.message, { cause });
  if (cause.code !== Code.FAILED_PRECONDITION) return error;
  return new TfwireError('unreachable', cause.message, { hint: '`tfwire sim inject restart` brings a worker back' });
}
