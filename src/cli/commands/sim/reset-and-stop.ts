import { TfwireCommand } from '../../command.ts';
import { addChangeOptions, type ChangeOptions, change } from './change.ts';

export function resetCommand(): TfwireCommand {
  const command = new TfwireCommand('reset')
    .summary('begin the scenario again on the same ports')
    .description(
      'Replaces the workers, running or ended, with new ones at the start of the scenario: no sessions, outfeeds ' +
        "back at step 0, an empty call log, and the scenario's faults due again. Items not yet drained are dropped.",
    )
    .examples({
      about: 'Drain the same items twice',
      run: "tfwire sim run -- sh -c 'tfwire outfeed drain && tfwire sim reset && tfwire outfeed drain'",
    });
  return addChangeOptions(command).action((options: ChangeOptions) =>
    change(options, 'reset', (control) => control.call('ResetWorkers', { workers: control.workers })),
  );
}

export function stopCommand(): TfwireCommand {
  const command = new TfwireCommand('stop')
    .summary('end the workers')
    .description(
      "Ends the workers at once with exit code 0, and calls off the scenario's remaining faults. When none is left, " +
        '`tfwire sim start` exits. The command of a `tfwire sim run` goes on.',
    )
    .examples({
      about: 'Stop one worker of two',
      run: "tfwire sim run --workers 2 -- sh -c 'tfwire sim stop --worker 1 && tfwire sim status'",
    });
  return addChangeOptions(command).action((options: ChangeOptions) =>
    change(options, 'stopped', (control) => control.call('StopWorkers', { workers: control.workers })),
  );
}
