import type { TfwireCommand } from './command.ts';
import { decodeCommand } from './commands/decode.ts';
import { diffCommand } from './commands/diff.ts';
import { encodeCommand } from './commands/encode.ts';
import { inspectCommand } from './commands/inspect.ts';
import { schemaCommand } from './commands/schema.ts';
import { simCommand } from './commands/sim.ts';
import { tensorCommand } from './commands/tensor.ts';

/** Every command, in the order that help lists them. */
export function allCommands(): TfwireCommand[] {
  return [
    encodeCommand(),
    decodeCommand(),
    inspectCommand(),
    diffCommand(),
    schemaCommand(),
    tensorCommand(),
    simCommand(),
  ];
}
