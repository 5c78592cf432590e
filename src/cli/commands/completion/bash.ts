import { offersFunction } from './offers.ts';
import type { Vocabulary } from './vocabulary.ts';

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
