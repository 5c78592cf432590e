import { clearScreenDown, cursorTo, moveCursor } from 'node:readline';
import { plural } from '../../../base/text.ts';
import type { Beat } from '../../../client/heartbeat.ts';
import type { Output } from '../../io/output.ts';
import { beatTable } from './report.ts';

const REDRAW_MS = 50;

/** Each worker's latest answer, redrawn in place on a terminal. */
export class LiveTable {
  private readonly latest = new Map<number, Beat>();
  private pings = 0;
  private linesDrawn = 0;
  private redraw: NodeJS.Timeout | undefined;

  constructor(private readonly output: Output) {}

  update(beat: Beat): void {
    this.latest.set(beat.worker.index, beat);
    this.pings++;
    this.redraw ??= setTimeout(() => this.draw(), REDRAW_MS);
  }

  draw(): void {
    clearTimeout(this.redraw);
    this.redraw = undefined;
    const { palette } = this.output;
    const beats = [...this.latest.values()];
    // The cursor cannot go above the screen, so a table that is too tall keeps the workers in trouble.
    const shown = beats
      .toSorted((a, b) => Number(a.state === 'ok') - Number(b.state === 'ok') || a.worker.index - b.worker.index)
      .slice(0, Math.max(1, (process.stdout.rows || 24) - 3))
      .sort((a, b) => a.worker.index - b.worker.index);
    const healthy = beats.filter(({ state }) => state === 'ok').length;
    const footer = `${healthy} of ${plural(beats.length, 'worker')} ok, after ${plural(this.pings, 'ping')}`;
    moveCursor(process.stdout, 0, -this.linesDrawn);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    this.output.write(`${beatTable(shown, palette)}${palette.faint(footer)}\n`);
    this.linesDrawn = shown.length + 2;
  }
}
