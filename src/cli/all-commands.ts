import type { TfwireCommand } from './command.ts';
import { callsCommand } from './commands/calls.ts';
import { completionCommand } from './commands/completion.ts';
import { decodeCommand } from './commands/decode.ts';
import { diffCommand } from './commands/diff.ts';
import { editCommand } from './commands/edit.ts';
import { encodeCommand } from './commands/encode.ts';
import { handleCommand } from './commands/handle.ts';
import { heartbeatCommand } from './commands/heartbeat.ts';
import { inspectCommand } from './commands/inspect.ts';
import { opCommand } from './commands/op.ts';
import { outfeedCommand } from './commands/outfeed.ts';
import { schemaCommand } from './commands/schema.ts';
import { sessionCommand } from './commands/session.ts';
import { simCommand } from './commands/sim.ts';
import { tensorCommand } from './commands/tensor.ts';

/** Every command, in the order that help lists them. */
export function allCommands(): TfwireCommand[] {
  return [
    encodeCommand(),
    decodeCommand(),
    editCommand(),
    inspectCommand(),
    diffCommand(),
    schemaCommand(),
    tensorCommand(),
    callsCommand(),
    simCommand(),
    sessionCommand(),
    opCommand(),
    handleCommand(),
    heartbeatCommand(),
    outfeedCommand(),
    completionCommand(),
  ];
}
