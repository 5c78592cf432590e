import type { Palette } from '../../base/palette.ts';
import { formatCount, plural } from '../../base/text.ts';
import type { Difference, ElementDifference, Sides } from './difference.ts';

/** `record` is undefined unless streams are being compared. */
export function differenceAsText(difference: Difference, record: number | undefined, palette: Palette): string {
  const { path, elements } = difference;
  const place = [record && `record ${record}`, path].filter(Boolean).join(': ');
  const label = place && `${palette.name(place)}: `;
  const absent = palette.faint('(absent)');
  const change = ({ a, b }: Sides) => `${a ? palette.bad(a) : absent} -> ${b ? palette.good(b) : absent}`;
  const sides = difference.sides();
  if (!elements) return `${label}${change(sides)}\n`;

  const { differing, total, first, worst } = elements;
  const at = (element: ElementDifference) => `at [${element.index.join(',')}]: ${change(element)}`;
  const lines = [
    `${label}${sides.a} differs in ${formatCount(differing)} of ${plural(total, 'element')}`,
    `  first ${at(first)}`,
    ...(worst ? [`  worst ${at(worst)}, off by ${formatDistance(worst.distance)}`] : []),
  ];
  return `${lines.join('\n')}\n`;
}

export function differenceAsJson(difference: Difference, record: number | undefined): string {
  const { a = null, b = null } = difference.sides();
  const json = { record, path: difference.path, a, b, ...difference.elements };
  return `${JSON.stringify(json, (_key, value) => (value === Number.POSITIVE_INFINITY ? 'Infinity' : value))}\n`;
}

function formatDistance(distance: number): string {
  if (!Number.isFinite(distance)) return 'inf';
  return String(Number.isSafeInteger(distance) ? distance : Number(distance.toPrecision(3)));
}
