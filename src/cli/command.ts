import { existsSync } from 'node:fs';
import type { ParseOptionsResult } from 'commander';
import { Command, type Option } from 'commander';
import { type ErrorKind, TfwireError } from '../base/error.ts';
import { refuseReplacedBytes } from '../base/unicode.ts';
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
    this.hook('preAction', (_, command) => {
      if (command === this) for (const argument of this.args) checkIntact(argument, 'an argument');
    });
    this.configureOutput({ writeOut: (text) => standardOutput().write(text), writeErr: reportUsage });
    this.configureHelp({ showGlobalOptions: true });
  }

  override createCommand(name?: string): TfwireCommand {
    return new TfwireCommand(name);
  }

  override addOption(option: Option): this {
    let first: string | undefined;
    if (option.required) {
      this.on(`option:${option.name()}`, (value: string) => {
        checkIntact(value, option.long!);
        first ??= value;
        // commander would keep the last of two values and drop the first without a word.
        if (value === first || isRepeatable(option)) return;
        throw new TfwireError('usage', `${option.long} was given twice, and takes one value`);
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

/** A file may really have U+FFFD in its name. Anywhere else the character stands for bytes that Node has lost. */
function checkIntact(argument: string, name: string): void {
  if (argument.includes('\ufffd') && !existsSync(argument)) refuseReplacedBytes(argument, name);
}

/** A command made of subcommands, whose flags may also come before the name: `heartbeat --target X watch`. */
export class CommandGroup extends TfwireCommand {
  override parseOptions(args: string[]): ParseOptionsResult {
    let at = 0;
    while (args[at]?.startsWith('-') && args[at] !== '--') at += takesValue(this, args[at]!) ? 2 : 1;
    const subcommand = this.commands.find((command) => command.name() === args[at]);
    return super.parseOptions(subcommand ? [subcommand.name(), ...args.toSpliced(at, 1)] : args);
  }
}

function takesValue(command: Command, flag: string): boolean {
  return (
    command.options.some(({ required, short, long }) => required && (flag === short || flag === long)) ||
    command.commands.some((inner) => takesValue(inner, flag))
  );
}
