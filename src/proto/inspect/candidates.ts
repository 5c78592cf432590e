import type { Palette } from '../../base/palette.ts';
import { formatCount, plural, printable } from '../../base/text.ts';
import type { Fit } from '../binary/fit.ts';

/** How many types are named: of those tied for first place, and of the rest. */
const MAX_BEST = 8;
const MAX_RUNNERS_UP = 3;

/** Says which types fit, and never passes one of a tie off as the answer. `basis` is what they were judged on. */
export function describeFits(fits: readonly Fit[], basis: string | undefined, palette: Palette): string {
  if (fits.length === 0) return 'No known type fits. Add your own with --schema.\n';
  const best = fits.filter(({ rank }) => rank === 1);
  const runnersUp = fits
    .slice(best.length)
    .filter((fit) => isPlausible(fit, best[0]!))
    .slice(0, MAX_RUNNERS_UP);
  const width = Math.max(...[...best.slice(0, MAX_BEST), ...runnersUp].map((fit) => nameOf(fit).length));
  const row = (fit: Fit) => `  ${palette.strong(nameOf(fit).padEnd(width))}  ${palette.faint(countsOf(fit))}`;

  const isDoubtful = best.every((fit) => fit.unknownFields + fit.oddities > 0);
  const tie = `${formatCount(best.length)} types fit equally well, and the bytes cannot tell them apart:`;
  const lines = [isDoubtful ? 'No known type fits cleanly. The nearest:' : best.length > 1 ? tie : 'Best fit:'];
  lines.push(...best.slice(0, MAX_BEST).map(row));
  if (best.length > MAX_BEST)
    lines.push(palette.faint(`  and ${best.length - MAX_BEST} more, which --format json lists`));
  else if (runnersUp.length > 0) lines.push('Less likely:', ...runnersUp.map(row));
  if (basis) lines.push(palette.faint(`Judged on ${basis}.`));
  if (best.length === 1 && !isDoubtful) {
    lines.push(palette.faint(`To read it: tfwire decode ${printable(best[0]!.type.shortName)}`));
  }
  return `${lines.join('\n')}\n`;
}

function isPlausible({ fields, unknownFields, oddities }: Fit, best: Fit): boolean {
  return 4 * (unknownFields + oddities) <= fields && 2 * fields > best.fields;
}

function nameOf({ type }: Fit): string {
  return printable(type.name);
}

function countsOf({ fields, unknownFields, oddities }: Fit): string {
  const counts = [plural(fields, 'field')];
  if (unknownFields > 0) counts.push(`${formatCount(unknownFields)} unknown`);
  if (oddities > 0) counts.push(`${formatCount(oddities)} odd`);
  return counts.join(', ');
}
