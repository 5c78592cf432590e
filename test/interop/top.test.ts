import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { shell, tempDir } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';

/** A shell in a terminal of its own, 80 by 24, with TFWIRE_TARGET set. */
async function openTerminal(target) {
  const socket = join(tempDir(), 'tmux');
  const tmux = (...args) => execFileSync('tmux', ['-S', socket, ...args], { encoding: 'utf8' });
  const env = { TFWIRE_TARGET: target };
  await shell(
    `tmux -u -S ${socket} -f /dev/null new-session -d -x 80 -y 24 'PS1="ready> " bash --norc' >/dev/null 2>&1`,
    { env },
  );
  onTestFinished(() => void tmux('kill-server'));
  return {
    tmux,
    type: (...keys) => tmux('send-keys', ...keys),
    shows: (pattern) => until(() => pattern.exec(tmux('capture-pane', '-p'))?.input),
    modes: () => tmux('display', '-p', '#{alternate_on} #{cursor_flag} #{wrap_flag}').trim(),
  };
}

test('sim top keeps the worker in trouble in view among 256, and follows a resize', async () => {
  const sim = await startSim(['--workers', '256', '--cores', '1', '--steps', '30']);
  const { type, shows, tmux } = await openTerminal(sim.target);
  await sim.run(['outfeed', 'drain', '--worker', '0', '--format', 'json']);
  type('tfwire sim top', 'Enter');
  await shows(/^256 workers: 256 running\n[\s\S]*and \d+ more[\s\S]*^loss .*█.*▁$/m);
  await sim.run(['sim', 'inject', 'preempt', '--worker', '200', '--grace', '1h']);
  expect(await shows(/^200 +preempted[\s\S]*worker 200 {2}preempted/m)).not.toMatch(/^40 /m);
  tmux('resize-window', '-x', '200', '-y', '70');
  await shows(/^40 +running[\s\S]*^200 +preempted.* ends in /m);
});

test.each([
  ['q', 0],
  ['C-c', 130],
  ['C-\\', 131],
  ['C-z', 147],
  ['SIGTERM', 143],
  ['the end of the simulator', 4],
])('sim top gives the terminal back after %s', async (ending, status) => {
  const sim = await startSim();
  const { type, shows, modes } = await openTerminal(sim.target);
  const pidFile = join(tempDir(), 'pid');
  type(`sh -c 'echo $$ > ${pidFile}; exec tfwire sim top'`, 'Enter');
  await shows(/WATCHDOG/);
  expect(modes()).toBe('1 0 0');
  if (ending === 'SIGTERM') await shell(`kill $(cat ${pidFile})`);
  else if (ending.startsWith('the end')) await sim.stop();
  else type(ending);
  await shows(/^ready>\s*$/m);
  expect(modes()).toBe('0 1 1');
  type('echo "status $?" $(stty -a | grep -ow -- "-\\?icanon")', 'Enter');
  await shows(new RegExp(`^status ${status} icanon`, 'm'));
});
