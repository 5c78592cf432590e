import { fstatSync, statSync } from 'node:fs';
import { NO_COLOR, type Palette } from '../../base/palette.ts';

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

export const COLOR_MODES = ['auto', 'always', 'never'] as const;
export type ColorMode = (typeof COLOR_MODES)[number];

let colorMode: ColorMode = 'auto';

export function setColorMode(mode: ColorMode): void {
  colorMode = mode;
}

/** Pipes, files and /dev/null are ruled out first, because `process.stdout` loads Node's streams and sockets. */
export function isTerminal(fd: number): boolean {
  const stats = fstatSync(fd);
  if (fd > STDERR || !stats.isCharacterDevice()) return false;
  if (stats.rdev === statSync('/dev/null', { throwIfNoEntry: false })?.rdev) return false;
  return Boolean((fd === STDIN ? process.stdin : fd === STDOUT ? process.stdout : process.stderr).isTTY);
}

/** Whether `fd` can show a spinner or a table that redraws itself. */
export function canAnimate(fd: number): boolean {
  return isTerminal(fd) && process.env.TERM !== 'dumb';
}

export function wantsColor(fd: number): boolean {
  return colorMode === 'auto' ? !process.env.NO_COLOR && canAnimate(fd) : colorMode === 'always';
}

export function paletteFor(fd: number): Palette {
  return wantsColor(fd) ? colors() : NO_COLOR;
}

/** A file is coloured only on request. */
export function fileColors(): Palette {
  return colorMode === 'always' ? colors() : NO_COLOR;
}

/** The columns that output for people may fill. Away from a terminal that is $COLUMNS, or 80. */
export function widthOf(fd: number): number {
  const own = isTerminal(fd) ? (fd === STDERR ? process.stderr : process.stdout).columns : undefined;
  return own || Number(process.env.COLUMNS) || 80;
}

function colors(): Palette {
  // Required here so that plain output does not pay for chalk, nor for the tty module it loads.
  const { Chalk } = require('chalk') as typeof import('chalk');
  const chalk = new Chalk({ level: 1 });
  return {
    enabled: true,
    name: chalk.cyan,
    number: chalk.yellow,
    string: chalk.green,
    constant: chalk.magenta,
    faint: chalk.dim,
    strong: chalk.bold,
    good: chalk.green,
    warning: chalk.yellow,
    bad: chalk.red.bold,
  };
}
