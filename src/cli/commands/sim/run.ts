import { systemCode, TfwireError } from '../../../base/error.ts';
import { TfwireCommand } from '../../command.ts';
import { QuietExit } from '../../exit.ts';
import { notice, reportError } from '../../io/notice.ts';
import { type SimOptions, servingOptions, startCluster } from '../../options/sim.ts';

interface RunOptions extends SimOptions {
  tfConfig?: boolean;
  strict?: boolean;
}

export function runCommand(): TfwireCommand {
  const command = new TfwireCommand('run')
    .summary('run a command beside workers that live as long as it does')
    .description(
      'Starts the workers, runs the command with TFWIRE_TARGET set, stops the workers, and exits with ' +
        "the command's status. As in a shell, that is 127 if the command was not found, 126 if it could not be run, " +
        'and 128 + n if signal n ended it.\n\n' +
        'At the end it says on standard error which faults never fired, and which ops and calls it could not ' +
        'serve.\n\n' +
        'Signals are passed on to the command, and it is ended if tfwire is killed. Away from a terminal this goes ' +
        'for the processes it has started too, and those that outlive it are ended. On a terminal, SIGINT and ' +
        'SIGQUIT are left to the keyboard, which sends them to the command itself.',
    )
    .usesEnvironment('TFWIRE_TARGET', 'Set for the command: the addresses of the workers, joined by commas.')
    .usesEnvironment('TF_CONFIG', 'Set for the command with --tf-config: the same addresses, as a job of a cluster.')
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
  for (const option of servingOptions()) command.addOption(option);
  return command
    .option('--strict', 'exit with 1 if a fault never fired, or an op or a call could not be served')
    .mayFail('check')
    .option('--tf-config', 'also set TF_CONFIG, which TFConfigClusterResolver reads')
    .action(run);
}

async function run([program, ...args]: [string, ...string[]], options: RunOptions): Promise<void> {
  const cluster = await startCluster(options);
  try {
    const { addresses, job } = cluster;
    const env = {
      ...process.env,
      TFWIRE_TARGET: addresses.join(','),
      TFWIRE_CONTROL: await cluster.openControlPort(),
      // With no task: the command is a client of the cluster, and must not start a server on a worker's port.
      ...(options.tfConfig && { TF_CONFIG: JSON.stringify({ cluster: { [job]: addresses }, rpc_layer: 'grpc' }) }),
    };
    const { runChild } = await import('./child.ts');
    const status = await runChild(program, args, env).catch((error: unknown) => cannotRun(program, error));
    const gaps = cluster.gapsInRehearsal();
    for (const gap of gaps) notice(gap);
    if (options.strict && status === 0 && gaps.length > 0) {
      throw new TfwireError(
        'check',
        'the command succeeded, but --strict wants every fault fired and every call served',
      );
    }
    throw new QuietExit(status);
  } finally {
    await cluster.close();
  }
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
