import { Command } from 'commander';
import type { ErrorKind } from '../base/error.ts';
import { reportUsage } from './io/notice.ts';
import { standardOutput } from './io/output.ts';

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
