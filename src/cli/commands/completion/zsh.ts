import { offersFunction } from './offers.ts';
import type { Vocabulary } from './vocabulary.ts';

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
