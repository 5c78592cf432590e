import type { TfwireCommand } from '../command.ts';
import { CommandGroup } from '../command.ts';
import { opRunCommand } from './op/run.ts';

export function opCommand(): TfwireCommand {
  return new CommandGroup('op')
    .summary('run eager operations on workers')
    .description('Sends eager Operations to workers, as a TensorFlow client does. `tfwire schema ops` lists the ops.')
    .examples({ about: 'Add two vectors', run: "tfwire op run AddV2 --sim --input '[1,2]' --input '[10,20]' --fetch" })
    .addCommand(opRunCommand());
}
