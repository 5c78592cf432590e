import { CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { TfwireError } from '../base/error.ts';
import type { TfwireCommand } from './command.ts';
import { CommandGroup } from './command.ts';
import { EXIT_STATUS, QuietExit } from './exit.ts';
import { reportError } from './io/notice.ts';
import { COLOR_MODES, type ColorMode, setColorMode } from './io/terminal.ts';

export function createProgram(commands: readonly TfwireCommand[]): TfwireCommand {
  const program = new CommandGroup('tfwire')
    .summary('TensorFlow worker messages and simulated TPU workers')
    .description(
      'Encodes, decodes and explains the protobufs that TensorFlow workers exchange, runs simulated TPU workers ' +
        'over real gRPC, and drains their outfeed. The client talks only to simulated workers.',
    )
    .examples(
      { about: 'Drain the built-in demo from simulated workers', run: 'tfwire outfeed drain --sim' },
      {
        about: 'Decode bytes copied from a log',
        run: "tfwire decode WorkerHeartbeatRequest -d '08 02 12 03 08 88 27'",
      },
      { about: 'Run a command against four workers', run: 'tfwire sim run --workers 4 -- tfwire heartbeat' },
    )
    .version(version)
    .addOption(new Option('--color <when>', 'when to use colour (default: auto)').choices(COLOR_MODES))
    .on('option:color', (mode: ColorMode) => setColorMode(mode));
  for (const command of commands) program.addCommand(command);
  return program;
}

/** Runs the command line. This is the only place where the process ends. */
export async function main(commands: readonly TfwireCommand[]): Promise<never> {
  process.on('uncaughtException', (error) => process.exit(explain(error)));
  try {
    await createProgram(commands).parseAsync(spellOutColor(process.argv.slice(2)), { from: 'user' });
  } catch (error) {
    process.exit(explain(error));
  }
  process.exit(0);
}

/** Lets `--color` stand alone, as in grep, without taking the next word for its value. */
function spellOutColor(args: readonly string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.map((arg, index) => {
    if (index >= end) return arg;
    if (arg === '--no-color') return '--color=never';
    return arg === '--color' && !COLOR_MODES.some((mode) => mode === args[index + 1]) ? '--color=always' : arg;
  });
}

/** Says what ended the command, unless that has been said, and returns the exit status. */
function explain(error: unknown): number {
  if (error instanceof QuietExit) return error.status;
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_STATUS.usage;
  if (error instanceof TfwireError) {
    reportError(error.message, error.hint);
    return EXIT_STATUS[error.kind];
  }
  reportError(`internal error: ${error instanceof Error ? error.stack : error}`, 'this is a bug in tfwire');
  return EXIT_STATUS.bug;
}
