import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { TfwireCommand } from '../../command.ts';
import { interruptible, QuietExit } from '../../exit.ts';
import { type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { standardOutput } from '../../io/output.ts';
import { isTerminal, STDERR, STDOUT } from '../../io/terminal.ts';
import { type SimOptions, servingOptions, startCluster } from '../../options/sim.ts';

export function startCommand(): TfwireCommand {
  const command = new TfwireCommand('start')
    .summary('serve simulated workers until they are stopped')
    .description(
      'Starts the workers, prints their addresses on one line once all of them listen, and serves. The line is what ' +
        '--target and TFWIRE_TARGET take. Standard output is then closed, so that a script can capture it.\n\n' +
        'It ends when every worker has ended, with the first of their exit codes that is not 0. After `tfwire sim ' +
        'stop` it exits with 0.',
    )
    .examples({
      about: 'Serve in the background, wait for the addresses, use them, and stop',
      run: ['export TFWIRE_TARGET=$(tfwire sim start --workers 2 &)', 'tfwire heartbeat && tfwire sim stop'].join('\n'),
    });
  for (const option of servingOptions()) command.addOption(option);
  return command.addOption(listingFormatOption()).action(serve);
}

function serve(options: SimOptions & { format: ListingFormat }): Promise<void> {
  return interruptible(async (signal) => {
    const interrupted = once(signal, 'abort').then(() => 0);
    const cluster = await startCluster(options);
    try {
      const { addresses } = cluster;
      const target = addresses.join(',');
      const line = options.format === 'json' ? JSON.stringify({ target, addresses, pid: process.pid }) : target;
      standardOutput().write(`${line}\n`);
      if (!isTerminal(STDOUT)) letGoOfStandardOutput();
      if (isTerminal(STDERR)) notice('serving until Ctrl-C; give that line to --target or TFWIRE_TARGET');
      const exitCode = await Promise.race([cluster.exitCode, interrupted]);
      // As for any process, only the low byte of the code is kept.
      throw new QuietExit(exitCode & 0xff);
    } finally {
      await cluster.close();
    }
  });
}

/** Lets `$(tfwire sim start &)` return. The null device takes the descriptor, which a socket would otherwise get. */
function letGoOfStandardOutput(): void {
  closeSync(STDOUT);
  openSync(devNull, 'w');
}
