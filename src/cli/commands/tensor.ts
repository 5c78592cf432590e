import { TfwireCommand } from '../command.ts';
import { makeCommand } from './tensor/make.ts';
import { showCommand } from './tensor/show.ts';

export function tensorCommand(): TfwireCommand {
  return new TfwireCommand('tensor')
    .summary('show, convert and build tensors')
    .description(
      `Show a tensor as numpy would, convert it to JSON or .npy, or build a TensorProto from values.

Every TensorFlow dtype is known, and neither TensorFlow nor Python is needed.`,
    )
    .examples({
      about: 'Build a tensor and look at it',
      run: "tfwire tensor make -d '[[1.5, 2], [3, 4]]' | tfwire tensor show",
    })
    .addCommand(showCommand())
    .addCommand(makeCommand());
}
