/** Something wrong at one place in the text. `parseMessage` turns the offset into a line and a column. */
export class Mistake extends Error {
  constructor(
    readonly at: number,
    reason: string,
    readonly hint?: string | undefined,
  ) {
    super(reason);
  }
}

/** A piece of the text, short enough to quote. */
export function excerpt(text: string, start: number, end: number): string {
  const [line = ''] = text.slice(start, Math.min(end, start + 40)).split(/\r?\n/);
  return start + line.length < Math.min(end, text.length) ? `${line}...` : line;
}
