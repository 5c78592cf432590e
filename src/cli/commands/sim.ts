import type { TfwireCommand } from '../command.ts';
import { CommandGroup } from '../command.ts';
import { injectCommand, resetCommand, stopCommand } from './sim/changes.ts';
import { logCommand } from './sim/log.ts';
import { runCommand } from './sim/run.ts';
import { scenariosCommand } from './sim/scenarios.ts';
import { startCommand } from './sim/start.ts';
import { statusCommand } from './sim/status.ts';
import { topCommand } from './sim/top.ts';
import { waitCommand } from './sim/wait.ts';

export function simCommand(): TfwireCommand {
  const sim = new CommandGroup('sim')
    .summary('run simulated TPU workers, and make them fail')
    .description(
      'Runs simulated TPU workers: real gRPC servers on loopback, a port each, that tfwire, grpcurl and unmodified ' +
        'TensorFlow can talk to.\n\n' +
        'start and run create workers. The other commands act on workers that are running.',
    )
    .examples(
      {
        about: 'Ping two workers that live as long as the command',
        run: 'tfwire sim run --workers 2 -- tfwire heartbeat',
      },
      {
        about: 'Crash one of them, and see how it ended',
        run: "tfwire sim run --workers 2 -- sh -c 'tfwire sim inject crash --worker 1; tfwire sim status'",
      },
    );
  const subcommands = [
    startCommand,
    runCommand,
    scenariosCommand,
    statusCommand,
    topCommand,
    logCommand,
    injectCommand,
    waitCommand,
    resetCommand,
    stopCommand,
  ];
  for (const subcommand of subcommands) sim.addCommand(subcommand());
  return sim;
}
