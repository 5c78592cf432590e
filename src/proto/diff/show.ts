// Differences as text: each side of one, and the whole of one as a line or as JSON.
import { Cursor, Wire } from '../../base/cursor.ts';
import { spell } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatCount, plural, printable } from '../../base/text.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { isUnknown, numberOf, type Value } from '../binary/values.ts';
import { resolvePath } from '../path/resolve.ts';
import { followSingle, someValueAt } from '../path/select.ts';
import { spellKey } from '../path/syntax.ts';
import { formatOneLine } from '../print/printer.ts';
import { writeScalar } from '../print/scalars.ts';
import { writeEscaped } from '../print/strings.ts';
import type { Difference, ElementDifference, Sides } from './difference.ts';
import { EVENT, EVENT_TAG } from './rules.ts';

const SHOWN_BYTES = 48;
const SHOWN_CHARACTERS = 100;
const LARGEST_SHOWN_MESSAGE = 4096;

/** Two strings. Long ones are cut down to the part where they first differ. */
export function showBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): Sides {
  let same = 0;
  while (a && b && same < a.length && a[same] === b[same]) same++;
  const start = same < SHOWN_BYTES - 8 ? 0 : same - 8;
  const show = (bytes: Uint8Array) => {
    const part = bytes.subarray(start, start + SHOWN_BYTES);
    const quoted = spell((out) => writeEscaped(out, new Cursor(part), 0, part.length));
    if (part.length === bytes.length) return quoted;
    const cut = `${start > 0 ? '...' : ''}${quoted}${start + part.length < bytes.length ? '...' : ''}`;
    return `${cut} (${plural(bytes.length, 'byte')}${start > 0 ? `, shown from ${start}` : ''})`;
  };
  return { a: a && show(a), b: b && show(b) };
}

export function showValues(a: Value | undefined, b: Value | undefined): Sides {
  return isBytes(a) && isBytes(b) ? showBytes(a!.bytes(), b!.bytes()) : { a: a && showValue(a), b: b && showValue(b) };
}

function isBytes(value: Value | undefined): boolean {
  return value?.field.wire === Wire.Length && !value.field.child;
}

function showValue(value: Value): string {
  const { field } = value;
  if (isBytes(value)) return showBytes(value.bytes(), undefined).a!;
  if (!field.child) return spell((out) => writeScalar(out, field, value.cursor()));
  const size = value.end - value.start;
  if (size > LARGEST_SHOWN_MESSAGE) return `{ ${plural(size, 'byte')} }`;
  const line = formatOneLine(field.child, value.bytes());
  const shown =
    line.length > SHOWN_CHARACTERS + '{  }'.length ? `${line.slice(0, SHOWN_CHARACTERS + '{ '.length)}... }` : line;
  return isUnknown(field) ? `a group ${shown}` : shown;
}

/** Gives the tag and the step of a record of `type`, if it is an Event with a summary. */
export function subjectReader(type: MessageType): (record: Value) => string | undefined {
  if (type.name !== EVENT) return () => undefined;
  const [tags, step] = [resolvePath(type, EVENT_TAG), resolvePath(type, 'step')];
  return (event) => {
    const names: string[] = [];
    someValueAt(event, tags, (tag) => names.push(spellKey(tag)) > 1);
    if (names.length === 0) return undefined;
    const at = `step ${numberOf(followSingle(event, step[0]!)!)}`;
    return names.length === 1 ? `${names[0]}, ${at}` : at;
  };
}

/** Where in two inputs a difference is, beyond its path. Each part is left out where it does not apply. */
export interface Origin {
  /** The directory below a log directory, when there are several such. */
  readonly run?: string | undefined;
  /** Counts from 1, through all the files of an input or a run. */
  readonly record?: number | undefined;
  readonly worker?: number | undefined;
  readonly device?: number | undefined;
  readonly seq?: number | undefined;
  readonly step?: number | undefined;
  /** What the record is about, such as an event's tag and step. For people, so JSON leaves it out. */
  readonly subject?: (() => string | undefined) | undefined;
}

export function differenceAsText(difference: Difference, { subject, ...origin }: Origin, palette: Palette): string {
  const { path, elements } = difference;
  const where = Object.entries(origin).flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  const place = printable([where.join(', '), path].filter(Boolean).join(': '));
  const about = subject?.();
  const comment = about ? palette.faint(`  # ${about}`) : '';
  const label = place && `${palette.name(place)}: `;
  const absent = palette.faint('(absent)');
  const change = ({ a, b }: Sides) => `${a ? palette.bad(a) : absent} -> ${b ? palette.good(b) : absent}`;
  const sides = difference.sides();
  if (!elements) return `${label}${change(sides)}${comment}\n`;

  const { differing, total, first, worst } = elements;
  const offBy = worst ? `, off by ${formatDistance(worst.distance)}` : '';
  if (total === 1) return `${label}${change(first)}${offBy}${comment}\n`;
  const at = (element: ElementDifference) => `at [${element.index.join(',')}]: ${change(element)}`;
  const lines = [
    `${label}${sides.a} differs in ${formatCount(differing)} of ${plural(total, 'element')}${comment}`,
    `  first ${at(first)}`,
    ...(worst ? [`  worst ${at(worst)}${offBy}`] : []),
  ];
  return `${lines.join('\n')}\n`;
}

export function differenceAsJson(difference: Difference, { subject, ...origin }: Origin): string {
  const { a = null, b = null } = difference.sides();
  const json = { ...origin, path: difference.path, a, b, ...difference.elements };
  return `${printable(JSON.stringify(json, (_key, value) => (value === Number.POSITIVE_INFINITY ? 'Infinity' : value)))}\n`;
}

function formatDistance(distance: number): string {
  if (!Number.isFinite(distance)) return 'inf';
  return String(Number.isSafeInteger(distance) ? distance : Number(distance.toPrecision(3)));
}
