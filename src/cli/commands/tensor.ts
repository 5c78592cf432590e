import { TfwireCommand } from '../command.ts';
import { listCommand } from './tensor/list.ts';
import { makeCommand } from './tensor/make.ts';
import { showCommand } from './tensor/show.ts';

export function tensorCommand(): TfwireCommand {
  return new TfwireCommand('tensor')
    .summary('find, show, plot, convert and build tensors')
    .description(
      `List the tensors in a message, an event file or a checkpoint. Show one as numpy would, plot a series, convert it to JSON, CSV or .npy, or build a TensorProto from values.

Every TensorFlow dtype is known, and neither TensorFlow nor Python is needed.`,
    )
    .examples({
      about: 'Build a tensor and look at it',
      run: "tfwire tensor make -d '[[1.5, 2], [3, 4]]' | tfwire tensor show",
    })
    .addCommand(showCommand())
    .addCommand(listCommand())
    .addCommand(makeCommand());
}
