import { setTimeout as sleep } from 'node:timers/promises';
import type { Simulator } from '../../../client/control/simulator.ts';
import type { Overview } from '../../../schema/generated/messages.ts';
import { TfwireCommand } from '../../command.ts';
import { FullScreen } from '../../io/full-screen.ts';
import { standardOutput } from '../../io/output.ts';
import { canAnimate, STDOUT, widthOf } from '../../io/terminal.ts';
import type { ClientOptions } from '../../options/client.ts';
import { addControlOptions, withControl } from './control.ts';
import { drawOverview } from './top-view.ts';

const REFRESH_MS = 250;

export function topCommand(): TfwireCommand {
  const command = new TfwireCommand('top')
    .summary('watch workers, curves and faults on one live screen')
    .description(
      "Shows each worker's state, the time left on its watchdog, its sessions, and its outfeed: the items queued " +
        'and taken, their rate, and whether it is flowing, idle, stalled or ended. Below are the curves of the ' +
        'scalars that any client has dequeued, and the latest faults and refused calls.\n\n' +
        'It only looks: it takes no item and feeds no watchdog. When the workers do not fit, those in trouble are ' +
        'shown first. q or Ctrl-C ends it. Away from a terminal it prints one snapshot, with every worker.',
    )
    .examples({
      about: 'Take a snapshot after a drain',
      run: "tfwire sim run --scenario nan-loss -- sh -c 'tfwire outfeed drain > items.txt; tfwire sim top | cat'",
    });
  return addControlOptions(command).action((options: ClientOptions) =>
    withControl(options, async (simulators, signal) => {
      if (canAnimate(STDOUT)) await watch(simulators, signal);
      else printSnapshot(await readOverview(simulators));
    }),
  );
}

async function watch(simulators: readonly Simulator[], signal: AbortSignal): Promise<void> {
  let overview = await readOverview(simulators);
  const { palette } = standardOutput();
  const screen = new FullScreen((size) => drawOverview(overview, { ...size, palette }));
  try {
    while (!screen.isDismissed && !signal.aborted) {
      screen.draw();
      await sleep(REFRESH_MS);
      overview = await readOverview(simulators);
    }
  } catch (error) {
    screen.close();
    // The simulator has gone, and what it showed last is the best account of why.
    if (!signal.aborted) printSnapshot(overview, process.stdout.rows);
    throw error;
  } finally {
    screen.close();
  }
}

function printSnapshot(overview: Overview, rows?: number): void {
  const output = standardOutput();
  output.write(`${drawOverview(overview, { columns: widthOf(STDOUT), rows, palette: output.palette }).join('\n')}\n`);
}

async function readOverview(simulators: readonly Simulator[]): Promise<Overview> {
  const all: Overview = { workers: [], curves: [], incidents: [] };
  for (const simulator of simulators) {
    const { workers, curves, incidents } = await simulator.call('ReadOverview', { workers: simulator.workers });
    all.workers.push(...workers.map((each) => simulator.renumbered(each)));
    all.curves.push(...curves.map((each) => simulator.renumbered(each)));
    all.incidents.push(...incidents.map((each) => simulator.renumbered(each)));
  }
  all.workers.sort((a, b) => a.worker - b.worker);
  all.incidents.sort((a, b) => a.timeMs - b.timeMs);
  return all;
}
