import type { Command, Option } from 'commander';
import { TOP_LEVEL_NAMES } from '../../../schema/registry.ts';
import { DTYPES } from '../../../tensor/core/dtype.ts';

/** What may be typed in some place: one of these words, a type name, or else a file name. */
export type Candidates = readonly string[] | 'types' | 'files';

export interface Flag {
  readonly names: readonly string[];
  readonly about: string;
  /** Undefined for a flag that takes no value. */
  readonly value: Candidates | undefined;
}

export interface CommandWords {
  /** The words that lead here, such as `tfwire sim start`. */
  readonly path: string;
  readonly subcommands: readonly { name: string; about: string }[];
  readonly flags: readonly Flag[];
  readonly firstArgument: Candidates;
}

/** Everything a completion script knows, in a form that suits any shell. */
export interface Vocabulary {
  readonly places: readonly CommandWords[];
  readonly types: readonly string[];
}

export function vocabularyOf(program: Command): Vocabulary {
  const types = [...new Set(TOP_LEVEL_NAMES.map((name) => name.slice(name.lastIndexOf('.') + 1)))].sort();
  return { places: placesUnder(program, program.name()), types };
}

function placesUnder(command: Command, path: string): CommandWords[] {
  const help = command.createHelp();
  const [argument] = command.registeredArguments;
  const place: CommandWords = {
    path,
    subcommands: command.commands.map((child) => ({ name: child.name(), about: child.summary() })),
    flags: [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)].map(flagOf),
    firstArgument:
      argument?.argChoices ?? candidatesNamed(command.name() === 'schema' ? 'type' : (argument?.name() ?? '')),
  };
  return [place, ...command.commands.flatMap((child) => placesUnder(child, `${path} ${child.name()}`))];
}

function flagOf(option: Option): Flag {
  return {
    names: [option.short, option.long].filter((name) => name !== undefined),
    about: option.description,
    value: option.required ? (option.argChoices ?? candidatesNamed(option.name())) : undefined,
  };
}

function candidatesNamed(name: string): Candidates {
  if (/^dtype$/i.test(name)) return DTYPES.map((dtype) => dtype.name);
  return name === 'type' ? 'types' : 'files';
}
