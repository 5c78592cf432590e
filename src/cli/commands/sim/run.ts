import { systemCode } from '../../../common/error.ts';
import { TfwireCommand } from '../../command.ts';
import { QuietExit, signalStatus } from '../../exit.ts';
import { reportError } from '../../io/notice.ts';
import { isTerminal, STDERR, STDIN, STDOUT } from '../../io/terminal.ts';
import { type SimOptions, simOptions, startCluster } from '../../sim-options.ts';

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;

export function runCommand(): TfwireCommand {
  const command = new TfwireCommand('run')
    .summary('run a command beside workers that live as long as it does')
    .description(
      'Starts the workers, runs the command with TFWIRE_TARGET and TF_CONFIG set, stops the workers, and exits with ' +
        "the command's status. As in a shell, that is 127 if the command was not found, 126 if it could not be run, " +
        'and 128 + n if signal n ended it.\n\n' +
        'Signals are passed on to the command. Away from a terminal they reach the processes it has started too.',
    )
    .usesEnvironment('TFWIRE_TARGET', 'Set for the command: the addresses of the workers, joined by commas.')
    .usesEnvironment('TF_CONFIG', 'Set for the command: the same addresses, as the job "worker" of a cluster.')
    .usesEnvironment('TFWIRE_CONTROL', 'Set for the command: where `tfwire sim` finds workers that have all ended.')
    .usage('[options] -- <command...>')
    .showHelpAfterError('usage: tfwire sim run [options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .examples(
      { about: 'Drain the built-in demo', run: 'tfwire sim run -- tfwire outfeed drain' },
      {
        about: 'Check that a lame worker gives exit status 7',
        run: "tfwire sim run --scenario lame-worker -- sh -c 'tfwire heartbeat; test $? = 7'",
      },
    );
  for (const option of simOptions()) command.addOption(option);
  return command.action(run);
}

async function run([program, ...args]: [string, ...string[]], options: SimOptions): Promise<void> {
  const cluster = await startCluster(options);
  try {
    const { addresses } = cluster;
    const env = {
      ...process.env,
      TFWIRE_TARGET: addresses.join(','),
      TFWIRE_CONTROL: await cluster.openControlPort(),
      // With no task: the command is a client of the cluster, and must not start a server on a worker's port.
      TF_CONFIG: JSON.stringify({ cluster: { worker: addresses }, rpc_layer: 'grpc' }),
    };
    throw new QuietExit(await statusOf(program, args, env).catch((error: unknown) => cannotRun(program, error)));
  } finally {
    await cluster.close();
  }
}

async function statusOf(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  const { spawn } = await import('node:child_process');
  // In a process group of its own a whole script can be signalled, but it would lose the terminal.
  const detached = ![STDIN, STDOUT, STDERR].some(isTerminal);
  let pid: number | undefined;
  const forward = (signal: NodeJS.Signals) => {
    try {
      if (pid !== undefined) process.kill(detached ? -pid : pid, signal);
    } catch {
      // It has just ended, which we are about to hear.
    }
  };
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  process.on('exit', () => forward('SIGTERM'));
  const child = spawn(program, args, { stdio: 'inherit', env, detached });
  pid = child.pid;
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', (status, signal) => {
      pid = undefined;
      resolve(status ?? signalStatus(signal!));
    });
  });
}

function cannotRun(program: string, error: unknown): number {
  const code = systemCode(error);
  if (code === 'ENOENT' || program === '') {
    const hint = /\s/.test(program) ? "give each word on its own, or use sh -c '...'" : undefined;
    reportError(`cannot run "${program}": command not found`, hint);
    return 127;
  }
  if (code === undefined) throw error;
  reportError(`cannot run "${program}": ${code === 'EACCES' ? 'it is not an executable file' : code}`);
  return 126;
}
