import { describe, expect, test } from 'vitest';
import { start, tempDir } from '../support/cli.ts';

/** Scripts that load the completions and print what each shell offers for the line in $LINE. */
const SHELLS = {
  bash: `eval "$(tfwire completion bash)"
    read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _tfwire; printf '%s\\n' "\${COMPREPLY[@]}"`,
  // zsh completes only at a prompt, so it gets a terminal, and a Tab that lists the matches.
  zsh: `zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'autoload -U compinit; compinit -u -D; eval "$(tfwire completion zsh)"'
    zpty -w shell 'compadd() { local -a m; builtin compadd -O m "$@"; print -l -- $m >>offers; print FIN$((1+1)) }'
    zpty -n -w shell "$LINE"$'\\t'; zpty -r shell seen '*FIN2*'; cat offers`,
  fish: 'tfwire completion fish | source; complete -C $LINE | cut -f 1',
};

describe.each(Object.keys(SHELLS))('%s', (name) => {
  test.each([
    ['tfwire out', ['outfeed']],
    ['tfwire outfeed ', ['close', 'drain', 'push', 'status']],
    ['tfwire outfeed drain --fail', ['--fail-on-nan']],
    ['tfwire outfeed drain --count 3 --format j', ['json']],
    ['tfwire decode WorkerHeartbeatRe', ['WorkerHeartbeatRequest', 'WorkerHeartbeatResponse']],
    ['tfwire decode --format json RemoteT', ['RemoteTensorHandle']],
    ['tfwire inspect --type Watch', ['WatchdogConfig']],
    ['tfwire tensor make --dtype bf', ['bfloat16']],
  ])('completes "%s"', async (line, offers) => {
    const cwd = tempDir();
    const { stdout, stderr } = await start(name, ['-c', SHELLS[name]], { cwd, env: { LINE: line, HOME: cwd } }).done;
    expect(stdout.trim().split('\n').sort(), stderr).toEqual(offers);
  });
});
