import type { Candidates, CommandWords, Vocabulary } from './vocabulary.ts';

/**
 * The part that bash and zsh share. Given the words before the cursor as arguments, and the word under it in `$typed`,
 * it sets `$offers` to the words to offer, or to nothing where a file name belongs.
 */
function offersFunction({ places, types }: Vocabulary): string {
  const words = (candidates: Candidates) =>
    candidates === 'files' ? "''" : candidates === 'types' ? '$types' : `'${candidates.join(' ')}'`;
  const valueArms = places.flatMap(({ path, flags }) =>
    flags.flatMap(({ names, value }) =>
      value ? [`    ${names.map((name) => `'${path} ${name}'`).join('|')}) offers=${words(value)} ;;`] : [],
    ),
  );
  const arms = (offer: (place: CommandWords) => Candidates) =>
    places.map((place) => `      '${place.path}') offers=${words(offer(place))} ;;`).join('\n');
  const firstWord = ({ subcommands, firstArgument }: CommandWords) =>
    subcommands.length > 0 ? subcommands.map(({ name }) => name) : firstArgument;

  return `_tfwire_value() {
  case $1 in
${valueArms.join('\n')}
    *) return 1 ;;
  esac
}

_tfwire_offers() {
  local types='${types.join(' ')}'
  local place=tfwire flag='' operands=0 word
  for word in "$@"; do
    if [ "$word" = = ]; then continue; fi
    if [ -n "$flag" ]; then flag=''; continue; fi
    case "$place $word" in
      ${places.map(({ path }) => `'${path}'`).join('|')}) place="$place $word" ;;
      *' --') offers=''; return ;;
      *' -'?*) if _tfwire_value "$place $word"; then flag=$word; fi ;;
      *) operands=1 ;;
    esac
  done
  offers=''
  if [ -n "$flag" ]; then
    _tfwire_value "$place $flag"
  elif [ "\${typed#-}" != "$typed" ]; then
    case $place in
${arms(({ flags }) => flags.flatMap(({ names }) => names))}
    esac
  elif [ $operands = 0 ]; then
    case $place in
${arms(firstWord)}
    esac
  fi
}
`;
}

export function bashScript(vocabulary: Vocabulary): string {
  return `${offersFunction(vocabulary)}
_tfwire() {
  local typed=\${COMP_WORDS[COMP_CWORD]#=} offers
  _tfwire_offers "\${COMP_WORDS[@]:1:COMP_CWORD-1}"
  COMPREPLY=($(compgen -W "$offers" -- "$typed"))
}

complete -o default -F _tfwire tfwire
`;
}

export function zshScript(vocabulary: Vocabulary): string {
  return `#compdef tfwire

${offersFunction(vocabulary)}
_tfwire() {
  local typed=$PREFIX offers
  _tfwire_offers "\${(@)words[2,CURRENT-1]}"
  [ -n "$offers" ] && compadd -M 'm:{a-z}={A-Z}' -- \${=offers} || _files
}

# Saved in $fpath, this file is the body of _tfwire, and has a completion to answer on its first run.
if [ "$funcstack[1]" = _tfwire ]; then _tfwire; else compdef _tfwire tfwire; fi
`;
}
