import type { TfwireCommand } from '../command.ts';
import { CommandGroup } from '../command.ts';
import { outfeedCloseCommand } from './outfeed/close.ts';
import { outfeedDrainCommand } from './outfeed/drain.ts';
import { outfeedPushCommand } from './outfeed/push.ts';
import { outfeedStatusCommand } from './outfeed/status.ts';

export function outfeedCommand(): TfwireCommand {
  return new CommandGroup('outfeed')
    .summary("drain, fill and check the workers' outfeed")
    .description(
      'Each TPU core has an outfeed: a queue through which its program sends items, each a tensor or a tuple of ' +
        'tensors, to the host.',
    )
    .examples({ about: 'Drain the built-in demo', run: 'tfwire outfeed drain --sim' })
    .addCommand(outfeedDrainCommand())
    .addCommand(outfeedPushCommand())
    .addCommand(outfeedCloseCommand())
    .addCommand(outfeedStatusCommand());
}
