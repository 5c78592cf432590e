import { writeFully } from '../../base/descriptor.ts';
import { printable } from '../../base/text.ts';
import { paletteFor, STDERR } from './terminal.ts';

/** Tells the user something on stderr that is not a result. */
export function notice(message: string): void {
  say(paletteFor(STDERR).faint(`tfwire: ${safeLines(message)}`));
}

export function reportError(message: string, hint?: string): void {
  const palette = paletteFor(STDERR);
  say(`${palette.bad('error:')} ${safeLines(message)}`);
  if (hint) say(`${palette.name('hint:')} ${safeLines(hint)}`);
}

/** commander's own errors and help, which come with their line ends, and quote the arguments. */
export function reportUsage(text: string): void {
  say(text.replace(/\n$/, '').split('\n').map(printable).join('\n'));
}

/** Messages quote data, so they are escaped here, once. Later lines are indented and cannot pass for a new message. */
function safeLines(text: string): string {
  return text.split('\n').map(printable).join('\n  ');
}

function say(line: string): void {
  try {
    writeFully(STDERR, `${line}\n`);
  } catch {
    // With stderr gone there is nobody to tell, and the exit status still stands.
  }
}
