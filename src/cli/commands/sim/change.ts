import { plural } from '../../../base/text.ts';
import type { WorkerState } from '../../../schema/generated/messages.ts';
import type { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { isTerminal, STDERR } from '../../io/terminal.ts';
import type { ClientOptions } from '../../options/client.ts';
import { addControlOptions, type Control, statesAfter } from './control.ts';
import { printStates } from './states.ts';

export type ChangeOptions = ClientOptions & { format: ListingFormat };

export function addChangeOptions(command: TfwireCommand): TfwireCommand {
  const format = listingFormatOption();
  format.description = 'json prints what `sim status` would afterwards';
  return addControlOptions(command.addOption(format));
}

/** Changes the chosen workers. Standard output stays empty unless asked for, since scripts do this in passing. */
export async function change(
  options: ChangeOptions,
  done: string,
  ask: (control: Control) => Promise<{ workers: WorkerState[] }>,
): Promise<void> {
  const states = await statesAfter(options, ask);
  if (options.format === 'json') printStates('json', states);
  else if (isTerminal(STDERR)) {
    notice(`${done} ${states.length === 1 ? `worker ${states[0]!.worker}` : plural(states.length, 'worker')}`);
  }
}
