import { Argument } from 'commander';
import { TfwireCommand } from '../command.ts';
import { standardOutput } from '../io/output.ts';
import { bashScript, zshScript } from './completion/bash-and-zsh.ts';
import { fishScript } from './completion/fish.ts';
import { vocabularyOf } from './completion/vocabulary.ts';

const SCRIPTS = { bash: bashScript, zsh: zshScript, fish: fishScript };

export function completionCommand(): TfwireCommand {
  return new TfwireCommand('completion')
    .summary('print a completion script for a shell')
    .description(
      'Prints a script that completes commands, flags, their values and type names.\n\n' +
        'To load it in every shell, put eval "$(tfwire completion bash)" in ~/.bashrc, or ' +
        'eval "$(tfwire completion zsh)" after compinit in ~/.zshrc, or save the fish script as ' +
        '~/.config/fish/completions/tfwire.fish.',
    )
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .examples({ about: 'Save the script for bash', run: 'tfwire completion bash > tfwire.bash' })
    .action((shell: keyof typeof SCRIPTS, _options: unknown, command: TfwireCommand) => {
      standardOutput().write(SCRIPTS[shell](vocabularyOf(command.parent!)));
    });
}
