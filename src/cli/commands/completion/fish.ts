import type { Candidates, CommandWords, Flag, Vocabulary } from './vocabulary.ts';

export function fishScript({ places, types }: Vocabulary): string {
  const valued = new Set(places.flatMap(({ flags }) => flags.flatMap(({ names, value }) => (value ? names : []))));
  return `function __tfwire_types
    string split ' ' '${types.join(' ')}'
end

# Whether the words so far lead to the command $argv[1] and, given a second argument, no operand follows it yet.
function __tfwire_at
    set -l place tfwire
    set -l operands 0
    set -l skip 1
    for word in (commandline -opc)
        if test $skip = 1
            set skip 0
        else if contains -- "$place $word" ${places.map(({ path }) => quote(path)).join(' ')}
            set place "$place $word"
        else if contains -- $word ${[...valued].join(' ')}
            set skip 1
        else if not string match -q -- '-?*' $word
            set operands 1
        end
    end
    test $place = $argv[1]; and not test (count $argv) = 2 -a $operands = 1
end

${places.flatMap(completions).join('\n')}
`;
}

function completions({ path, subcommands, flags, firstArgument }: CommandWords): string[] {
  const here = `complete -c tfwire -n "__tfwire_at '${path}'"`;
  const first = `complete -c tfwire -n "__tfwire_at '${path}' first"`;
  return [
    ...subcommands.map(({ name, about }) => `${first} -f -a ${name} -d ${quote(about)}`),
    // Where a type may stand, so may a path.
    ...(firstArgument === 'files'
      ? []
      : [`${first}${firstArgument === 'types' ? '' : ' -f'} -a ${words(firstArgument)}`]),
    ...flags.map((flag) => `${here} ${describeFlag(flag)}`),
  ];
}

function describeFlag({ names, about, value }: Flag): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  const takes = value === undefined ? [] : [value === 'files' ? '-r' : `-x -a ${words(value)}`];
  return [...spellings, ...takes, `-d ${quote(about)}`].join(' ');
}

function words(candidates: Exclude<Candidates, 'files'>): string {
  return quote(candidates === 'types' ? '(__tfwire_types)' : candidates.join(' '));
}

function quote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}
