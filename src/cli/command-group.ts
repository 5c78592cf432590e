import type { Command, ParseOptionsResult } from 'commander';
import { TfwireCommand } from './command.ts';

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
