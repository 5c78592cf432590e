import { Command } from 'commander';

/** A command line for `--help` and the man page, under a sentence that says what it does. */
export interface Example {
  readonly about: string;
  readonly run: string;
}

/** A commander command that also carries its manual, so that `--help` and man/ come from one definition. */
export class TfwireCommand extends Command {
  exampleList: readonly Example[] = [];

  constructor(name?: string) {
    super(name);
    this.exitOverride();
    this.configureHelp({ showGlobalOptions: true });
  }

  override createCommand(name?: string): TfwireCommand {
    return new TfwireCommand(name);
  }

  examples(...examples: Example[]): this {
    this.exampleList = examples;
    const lines = examples.map(({ about, run }) => `  # ${about}\n  ${run.replaceAll('\n', '\n  ')}\n`);
    return this.addHelpText('before', `Examples:\n${lines.join('\n')}`);
  }
}
