import { formatDuration } from '../../../base/duration.ts';
import { formatBytes, formatCount, plural } from '../../../base/text.ts';
import type { Delivery } from '../../../client/drain/delivery.ts';
import { notice } from '../../io/notice.ts';
import { canAnimate, STDERR, wantsColor } from '../../io/terminal.ts';

const REFRESH_MS = 100;

/** A pause shorter than this is not worth calling a wait. */
const WAIT_MS = 1000;

/** On a terminal, keeps a line with the drain's count, rate and what it is waiting for. */
export async function showProgress(delivery: Delivery): Promise<{ end(): void; sayTotal(): void }> {
  if (!canAnimate(STDERR)) return { end() {}, sayTotal() {} };
  const started = performance.now();
  const { default: ora } = await import('ora');
  // By default ora takes over standard input, and with it Ctrl-C.
  const spinner = ora({ discardStdin: false, hideCursor: false, color: wantsColor(STDERR) && 'cyan' });
  const total = () => `${plural(delivery.items, 'item')} (${formatBytes(delivery.bytes)})`;

  let counted = { items: 0, at: started };
  const refresh = () => {
    const now = performance.now();
    if (delivery.items !== counted.items) counted = { items: delivery.items, at: now };
    const perSecond = 1000 / (now - started);
    const rate = `${formatCount(Math.round(delivery.items * perSecond))}/s, ${formatBytes(delivery.bytes * perSecond)}/s`;
    const waiting = `waiting for ${delivery.busy ? 'the reader' : 'data'} (${Math.floor((now - counted.at) / 1000)}s)`;
    spinner.text = `${total()}  ${now - counted.at > WAIT_MS ? waiting : rate}`;
  };
  refresh();
  spinner.start();
  const timer = setInterval(refresh, REFRESH_MS);

  return {
    end() {
      clearInterval(timer);
      spinner.stop();
    },
    sayTotal() {
      if (delivery.items > 0) notice(`drained ${total()} in ${formatDuration(performance.now() - started)}`);
    },
  };
}
