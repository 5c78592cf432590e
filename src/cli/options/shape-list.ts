import { parseShape } from '../../tensor/core/spec.ts';

/** Reads one shape, or several in brackets: `[],[4]` or `[[],[4]]`. */
export function parseShapes(text: string): number[][] {
  const list = /^\[\s*(\[.*\])\s*\]$/s.exec(text.trim())?.[1] ?? text;
  return list.split(/(?<=\])\s*[,;]\s*(?=\[)/).map(parseShape);
}
