import { TfwireError } from './error.ts';

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?|\.\d+)\s*(ms|[smhd])\s*/g;

/** Node's timers fire at once when given more than this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Reads `250ms`, `30s`, `2m` or `1h30m` as milliseconds. Only 0 may go without a unit. */
export function parseDuration(text: string): number {
  const trimmed = text.trim().toLowerCase();
  if (trimmed === '0') return 0;
  if (trimmed === '' || trimmed.length > 64 || trimmed.replace(PART, '') !== '') {
    throw new TfwireError('usage', `"${text}" is not a duration`, { hint: 'give a unit, as in 250ms, 30s, 2m or 1h' });
  }
  const parts = [...trimmed.matchAll(PART)];
  return parts.reduce((ms, [, amount, unit]) => ms + Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
}

/** Writes milliseconds in the form `parseDuration` reads: `250ms`, `1.5s`, `1h30m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Number(ms.toFixed(ms < 10 ? 1 : 0))}ms`;
  let rest = Math.round(ms);
  let text = '';
  for (const unit of ['d', 'h', 'm'] as const) {
    if (rest >= UNIT_MS[unit]) text += `${Math.floor(rest / UNIT_MS[unit])}${unit}`;
    rest %= UNIT_MS[unit];
  }
  return rest > 0 ? `${text}${rest / 1000}s` : text;
}
