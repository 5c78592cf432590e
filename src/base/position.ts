/** Both count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

export function positionAt(text: string, offset: number): Position {
  let line = 1;
  let lineStart = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) {
    line++;
    lineStart = at + 1;
  }
  return { line, column: offset - lineStart + 1 };
}

/** Where `inner`, a position within a piece of text, is in the input. */
export function advance(origin: Position, inner: Position): Position {
  return inner.line === 1
    ? { line: origin.line, column: origin.column + inner.column - 1 }
    : { line: origin.line + inner.line - 1, column: inner.column };
}

/** Old Macs ended lines with a lone carriage return, after which a comment would swallow the rest of the file. */
export function withLineFeeds(text: string): string {
  // A shell or an editor may have added one line feed at the very end.
  return text.slice(0, -1).includes('\n') ? text : text.replace(/\r(?!\n)/g, '\n');
}
