import { Command, type Option } from 'commander';
import { type ErrorKind, TfwireError } from '../base/error.ts';
import { reportUsage } from './io/notice.ts';
import { standardOutput } from './io/output.ts';
import { isRepeatable } from './options/values.ts';

/** A command line for `--help` and the man page, under a sentence that says what it does. */
export interface Example {
  readonly about: string;
  readonly run: string;
}

/** A commander command that also carries its manual, so that `--help` and man/ come from one definition. */
export class TfwireCommand extends Command {
  exampleList: readonly Example[] = [];
  readonly environment = new Map<string, string>();
  readonly failures = new Set<ErrorKind>(['usage', 'input', 'io']);

  constructor(name?: string) {
    super(name);
    this.exitOverride();
    this.configureOutput({ writeOut: (text) => standardOutput().write(text), writeErr: reportUsage });
    this.configureHelp({ showGlobalOptions: true });
  }

  override createCommand(name?: string): TfwireCommand {
    return new TfwireCommand(name);
  }

  /** commander would keep the last of two values and drop the first without a word. */
  override addOption(option: Option): this {
    let first: string | undefined;
    if (option.required && !isRepeatable(option)) {
      this.on(`option:${option.name()}`, (value: string) => {
        first ??= value;
        if (value !== first) throw new TfwireError('usage', `${option.long} was given twice, and takes one value`);
      });
    }
    return super.addOption(option);
  }

  examples(...examples: Example[]): this {
    this.exampleList = examples;
    const lines = examples.map(({ about, run }) => `  # ${about}\n  ${run.replaceAll('\n', '\n  ')}\n`);
    return this.addHelpText('before', `Examples:\n${lines.join('\n')}`);
  }

  /** Documents an environment variable that the command reads or sets. */
  usesEnvironment(name: string, about: string): this {
    this.environment.set(name, about);
    return this;
  }

  /** Documents the ways this command can fail beyond bad usage, bad input and file errors. */
  mayFail(...kinds: ErrorKind[]): this {
    for (const kind of kinds) this.failures.add(kind);
    return this;
  }
}
