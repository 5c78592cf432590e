import type { TfwireCommand } from '../command.ts';
import { CommandGroup } from '../command.ts';
import { sessionCloseCommand } from './session/close.ts';
import { sessionListCommand } from './session/list.ts';
import { sessionOpenCommand } from './session/open.ts';

export function sessionCommand(): TfwireCommand {
  return new CommandGroup('session')
    .summary('open, list and close worker sessions')
    .description(
      'A session holds tensor handles and variables on each worker between commands. ' +
        'Commands that are given no --session use a temporary one.',
    )
    .examples({
      about: 'Open a session, use it and close it',
      run: "tfwire sim run -- sh -c 'H=$(tfwire session open) &&\n  tfwire heartbeat --session $H && tfwire session close $H'",
    })
    .addCommand(sessionOpenCommand())
    .addCommand(sessionListCommand())
    .addCommand(sessionCloseCommand());
}
