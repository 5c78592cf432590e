// Lays out the screen of `sim top`.
import { formatDuration } from '../../../base/duration.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatCount, formatTimeOfDay, formatWorkers, plural, printable } from '../../../base/text.ts';
import { displayWidth } from '../../../base/unicode.ts';
import { statusOf } from '../../../client/control/status.ts';
import type { Curve, Incident, Overview, WorkerState } from '../../../schema/generated/messages.ts';
import { Series } from '../../../tensor/core/series.ts';
import { roundedText } from '../../../tensor/display/figures.ts';
import { formatCurve, formatPlot } from '../../../tensor/display/plot.ts';
import { formatTable } from '../../io/listing.ts';
import { notesOf, paintOfState } from './status.ts';

export interface Canvas {
  readonly columns: number;
  /** Undefined for as many as it takes. */
  readonly rows: number | undefined;
  readonly palette: Palette;
}

const MOST_CURVES = 8;
const MOST_INCIDENTS = 8;
/** Rows of a plot, with its title, its axis and its legend. */
const PLOT_ROWS = { least: 8, most: 18, frame: 4 };
const MIN_NOTE_COLUMNS = 12;
/** The columns that a narrow terminal loses, in that order. */
const LEAST_NEEDED = ['SESSIONS', 'QUEUED', 'WATCHDOG', 'RATE'];

export function drawOverview({ workers, curves, incidents }: Overview, canvas: Canvas): string[] {
  const { rows = Number.POSITIVE_INFINITY, palette } = canvas;
  // The two lower parts get a fifth of the screen each, the workers what they need of the rest, and a plot what is left.
  const share = Math.max(1, Math.floor(rows / 5));
  const shown = curves.slice(0, Math.min(MOST_CURVES, share));
  const latest = incidentLines(incidents, Math.min(MOST_INCIDENTS, share), canvas);
  const curvesPart = curveLines(shown, canvas);
  const below = [curvesPart, latest].flatMap((part) => (part.length > 0 ? ['', ...part] : []));
  const table = workerLines(workers, rows - below.length - 1, canvas);
  const spare = Math.min(PLOT_ROWS.most, rows - below.length - table.length - 2);
  const plot = shown.length > 0 && spare >= PLOT_ROWS.least ? plotLines(shown, spare, canvas) : [];
  const title = clip(
    `${plural(workers.length, 'worker')}: ${tally(workers.map(({ state }) => state))}`,
    canvas.columns,
  );
  const parts = [[palette.strong(title), ...table], curvesPart, plot, latest].filter((part) => part.length > 0);
  return parts.flatMap((part, index) => (index > 0 ? ['', ...part] : part));
}

function workerLines(workers: readonly WorkerState[], rows: number, { columns, palette }: Canvas): string[] {
  const fits = workers.length < rows;
  const byTrouble = workers.toSorted((a, b) => troubleOf(b) - troubleOf(a));
  const shown = fits ? workers : byTrouble.slice(0, Math.max(1, rows - 2)).sort((a, b) => a.worker - b.worker);
  const outfeedPaint = (flow: string) => ({ flowing: palette.good, stalled: palette.bad })[flow] ?? palette.faint;
  const cells = shown.map((each) => [
    String(each.worker),
    paintOfState(each.state, palette)(printable(each.state)),
    each.watchdogLeftMs === null ? '-' : formatDuration(roughly(each.watchdogLeftMs)),
    String(each.sessions + each.contexts),
    brief(each.queued),
    brief(each.delivered),
    `${brief(each.itemsPerSecond)}/s`,
    outfeedPaint(each.outfeed)(printable(each.outfeed)),
  ]);
  const heading = ['WORKER', 'STATE', 'WATCHDOG', 'SESSIONS', 'QUEUED', 'TAKEN', 'RATE', 'OUTFEED'];
  const leftOut = new Set<string>();
  const lay = (head: string[], body: string[][]) => {
    const kept = (row: string[]) => row.filter((_, column) => !leftOut.has(head[column]!));
    return formatTable(kept(head), body.map(kept), palette).trimEnd().split('\n');
  };
  const widest = (lines: string[]) => Math.max(...lines.map((line) => displayWidth(line)));
  for (const name of LEAST_NEEDED) if (widest(lay(heading, cells)) > columns) leftOut.add(name);
  let lines = lay(heading, cells);
  const room = columns - widest(lines) - 2;
  const notes = shown.map((each) => printable(notesOf({ ...statusOf(each), watchdogMs: null }).join('; ')));
  if (room >= MIN_NOTE_COLUMNS && notes.some(Boolean)) {
    lines = lay(
      [...heading, 'NOTES'],
      cells.map((row, index) => [...row, clip(notes[index]!, room)]),
    );
  }
  const hidden = byTrouble.slice(shown.length);
  if (hidden.length === 0) return lines;
  const rest = `${tally(hidden.map(({ state }) => state))}; outfeed ${tally(hidden.map(({ outfeed }) => outfeed))}`;
  return [...lines, palette.faint(clip(`and ${hidden.length} more: ${rest}`, columns))];
}

function troubleOf({ state, outfeed, faults, restarts }: WorkerState): number {
  return (
    4 * Number(state !== 'running') + 2 * Number(outfeed === 'stalled' || faults.length > 0) + Number(restarts > 0)
  );
}

function curveLines(curves: readonly Curve[], { columns, palette }: Canvas): string[] {
  const names = curves.map(({ name }) => clip(printable(name), 20));
  const lasts = curves.map(({ values }) => figure(values.at(-1)!));
  const [nameWidth, lastWidth] = [names, lasts].map((texts) => Math.max(...texts.map((text) => displayWidth(text))));
  return curves.map((curve, index) => {
    const name = names[index]! + ' '.repeat(nameWidth! - displayWidth(names[index]!));
    const paint = Number.isFinite(curve.values.at(-1)) ? palette.number : palette.bad;
    const line = formatCurve(seriesOf(curve), columns - nameWidth! - lastWidth! - 4, palette);
    return `${palette.name(name)}  ${paint(lasts[index]!.padStart(lastWidth!))}  ${line}`;
  });
}

/** The loss if there is one, and otherwise the first scalar that does not merely count the steps. */
function plotLines(curves: readonly Curve[], rows: number, { columns, palette }: Canvas): string[] {
  const counts = ({ steps, values }: Curve) =>
    values.every((value, at) => value - steps[at]! === values[0]! - steps[0]!);
  const curve = curves.find(({ name }) => /loss/i.test(name)) ?? curves.find((each) => !counts(each));
  if (!curve || curve.values.length < 2) return [];
  const plot = formatPlot(seriesOf(curve), { width: columns, height: rows - PLOT_ROWS.frame, palette });
  return [palette.faint(clip(`${printable(curve.name)}, on worker ${curve.worker}`, columns)), ...plot.split('\n')];
}

/**
 * The same thing on several workers, or several times over, takes one line. Refusals that differ only in their message
 * count as the same, or a client that retries would push the fault that caused them off the screen.
 */
function incidentLines(incidents: readonly Incident[], rows: number, { columns, palette }: Canvas): string[] {
  const gistOf = ({ text }: Incident) => text.split(': ', 2).join();
  const groups: Incident[][] = [];
  for (const incident of incidents) {
    const same = groups.findLast(([first]) => gistOf(first!) === gistOf(incident));
    if (same && (same === groups.at(-1) || incident.timeMs - same[0]!.timeMs < 100)) same.push(incident);
    else groups.push([incident]);
  }
  return groups.slice(-rows).map((group) => {
    const { timeMs, text } = group.at(-1)!;
    const workers = [...new Set(group.map(({ worker }) => worker))].sort((a, b) => a - b);
    const times = group.length > workers.length ? ` (${group.length} times)` : '';
    const line = clip(`${formatWorkers(workers)}${times}  ${printable(text)}`, columns - 10);
    return `${palette.faint(formatTimeOfDay(timeMs).slice(0, 8))}  ${line}`;
  });
}

function seriesOf({ steps, values }: Curve): Series {
  const series = new Series();
  for (const [index, value] of values.entries()) series.add(steps[index]!, value);
  return series;
}

/** "3 running, 1 ended". */
function tally(words: readonly string[]): string {
  return [...new Set(words)].map((word) => `${words.filter((each) => each === word).length} ${word}`).join(', ');
}

function figure(value: number): string {
  if (Number.isSafeInteger(value)) return formatCount(value);
  return Number.isFinite(value) ? roundedText(value, 4) : String(value);
}

/** At most five characters: 0.5, 4,096, 120k, 13M. */
function brief(count: number): string {
  if (count < 10) return String(Number(count.toFixed(1)));
  if (count < 9999.5) return formatCount(Math.round(count));
  return count < 1e7 ? `${Math.floor(count / 1e3)}k` : `${Math.floor(count / 1e6)}M`;
}

/** A countdown in whole seconds, or in minutes while it is long. */
function roughly(ms: number): number {
  const unit = ms > 600_000 ? 60_000 : 1000;
  return Math.ceil(ms / unit) * unit;
}

function clip(text: string, columns: number): string {
  if (displayWidth(text) <= columns) return text;
  const kept = [...text].slice(0, Math.max(0, columns - 1));
  while (kept.length > 0 && displayWidth(kept.join('')) >= columns) kept.pop();
  return `${kept.join('')}…`;
}
