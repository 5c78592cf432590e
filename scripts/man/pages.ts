import { version } from '../../package.json';
import type { ErrorKind } from '../../src/base/error.ts';
import { allCommands } from '../../src/cli/all-commands.ts';
import type { TfwireCommand } from '../../src/cli/command.ts';
import { EXIT_STATUS } from '../../src/cli/exit.ts';
import { createProgram } from '../../src/cli/main.ts';
import { bold, definitions, literal, prose, section, syntax, verbatim } from './roff.ts';

const DATE = '2027-01-04';

const MEANINGS: Record<ErrorKind, string> = {
  check: 'A check said no: something differs, a tensor holds NaN, or --strict found a gap.',
  usage: 'The command line is wrong.',
  input: 'The input is damaged, or past a limit.',
  unreachable: 'A worker is unreachable, gone, or not a simulator.',
  timeout: 'Timed out.',
  refused: 'A worker refused the request.',
  lame: 'A worker is lame: its health is anything but OK.',
  io: 'A file could not be read or written.',
};

/** A page for every command, by file name, made from the same definitions as `--help`. */
export function manPages(): Map<string, string> {
  const commands = withDescendants(createProgram(allCommands()));
  return new Map(commands.map((command) => [`${pageName(command)}.1`, page(command)]));
}

function children(command: TfwireCommand): TfwireCommand[] {
  return command.commands as TfwireCommand[];
}

export function withDescendants(command: TfwireCommand): TfwireCommand[] {
  return [command, ...children(command).flatMap(withDescendants)];
}

function pageName(command: TfwireCommand): string {
  return command.parent ? `${pageName(command.parent as TfwireCommand)}-${command.name()}` : command.name();
}

function page(command: TfwireCommand): string {
  const help = command.createHelp();
  const name = pageName(command);
  const family = withDescendants(command);
  const subcommands = children(command).flatMap((child) => (child.commands.length > 0 ? children(child) : [child]));
  const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const related = [
    ...(command.parent ? [`${pageName(command.parent as TfwireCommand)} (1)`] : []),
    ...(!command.parent || family.some(({ options }) => options.some(({ long }) => long === '--scenario'))
      ? ['tfwire-scenario (5)']
      : []),
  ];
  return [
    '.\\" Generated from the command definitions by `npm run man`.',
    `.TH ${name.toUpperCase()} 1 ${DATE} "tfwire ${version}" "tfwire manual"`,
    '.nh',
    '.ad l',
    ...section('NAME', [`${literal(name)} \\- ${literal(command.summary())}`]),
    ...section('SYNOPSIS', [syntax(help.commandUsage(command))]),
    ...section('DESCRIPTION', prose(command.description())),
    ...section('COMMANDS', definitions(subcommands.map((child) => [`${bold(pageName(child))}(1)`, child.summary()]))),
    ...section(
      'OPTIONS',
      definitions([
        ...help
          .visibleArguments(command)
          .map((each) => [syntax(`<${each.name()}>`), help.argumentDescription(each)] as const),
        ...options.map((option) => [syntax(option.flags), help.optionDescription(option)] as const),
      ]),
    ),
    ...section('ENVIRONMENT', environment(family)),
    ...section('EXIT STATUS', exitStatuses(family)),
    ...section('EXAMPLES', examples(command)),
    ...section(
      'SEE ALSO',
      related.map((page, index) => `.BR ${literal(page)}${index < related.length - 1 ? ',' : ''}`),
    ),
    '',
  ].join('\n');
}

function environment(family: readonly TfwireCommand[]): string[] {
  const variables = new Map(family.flatMap((command) => [...command.environment]));
  variables.set('NO_COLOR', 'Turns colour off, unless --color asks for it.');
  return definitions([...variables].map(([name, about]) => [bold(name), about]));
}

function exitStatuses(family: readonly TfwireCommand[]): string[] {
  const kinds = (Object.keys(MEANINGS) as ErrorKind[]).filter((kind) =>
    family.some(({ failures }) => failures.has(kind)),
  );
  return definitions([
    [bold('0'), 'Done.'],
    ...kinds.map((kind) => [bold(String(EXIT_STATUS[kind])), MEANINGS[kind]] as const),
    [bold(String(EXIT_STATUS.bug)), 'A bug in tfwire.'],
    [syntax('128+<n>'), 'Ended by signal n. A drain whose pipe closes exits with 141.'],
  ]);
}

function examples(command: TfwireCommand): string[] {
  return command.exampleList.flatMap(({ about, run }, index) => [
    ...(index > 0 ? ['.PP'] : []),
    ...prose(`${about}:`),
    '.PP',
    '.RS 4',
    ...verbatim(run),
    '.RE',
  ]);
}
