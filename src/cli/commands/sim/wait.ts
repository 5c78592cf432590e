import { Option } from 'commander';
import type { WaitCondition } from '../../../api-types.ts';
import { answerTimeoutMs, WORKER_STATES, waitFor } from '../../../client/control/wait.ts';
import { TfwireCommand } from '../../command.ts';
import type { ListingFormat } from '../../io/listing.ts';
import type { ClientOptions } from '../../options/client.ts';
import { integer, repeated } from '../../options/values.ts';
import { addChangeOptions } from './changes.ts';
import { withControl } from './control.ts';
import { printStatus } from './status.ts';

export function waitCommand(): TfwireCommand {
  const states = `the worker is ${WORKER_STATES.join(', ').replace(/, (?!.*,)/, ' or ')}; if repeated, any of them`;
  const command = new TfwireCommand('wait')
    .summary('wait for a state, a number of items or an op')
    .description(
      'Returns as soon as every condition holds on every worker, or on those that --worker names. After --timeout ' +
        'it exits with 5, and says what it saw instead. It takes no item and feeds no watchdog.',
    )
    .examples(
      {
        about: 'Wait for a preempted worker to end',
        run: "tfwire sim run -- sh -c '\n  tfwire sim inject preempt --grace 100ms\n  tfwire sim wait --state ended'",
      },
      {
        about: 'Act once a job in the background has made progress',
        run: "tfwire sim run -- sh -c '\n  tfwire outfeed drain > items.txt &\n  tfwire sim wait --taken 4 && tfwire sim status; wait'",
      },
    )
    .addOption(new Option('--state <state>', states).argParser(repeated(String)))
    .option('--taken <n>', 'it has given out at least n outfeed items, over all its cores', integer())
    .option('--op <name>', 'it has run this op since the scenario began (repeatable)', repeated(String));
  return addChangeOptions(command).action((options: ClientOptions & WaitCondition & { format: ListingFormat }) =>
    withControl({ ...options, timeout: answerTimeoutMs(options.timeout) }, async (simulators) => {
      const workers = await waitFor(simulators, options, options.timeout);
      if (options.format === 'json') printStatus('json', workers);
    }),
  );
}
