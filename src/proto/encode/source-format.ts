import type { ByteSource } from '../../base/bytes.ts';

export const SOURCE_FORMATS = ['text', 'json'] as const;
export type SourceFormat = (typeof SOURCE_FORMATS)[number];

/** How much white space may come before the byte that shows the format. */
const SNIFFED_BYTES = 2 ** 16;

/** JSON if it opens like an object or a list of them, and text format otherwise. */
export function formatOf(text: string): SourceFormat {
  return /^\s*(?:\{|\[\s*\{)/.test(text) ? 'json' : 'text';
}

/** `formatOf` for input that may still be arriving. It waits for no more of it than it needs. */
export function detectFormat(source: ByteSource): SourceFormat {
  for (let wanted = 1; ; ) {
    const head = source.peek(wanted);
    const text = head.toString('utf8', 0, SNIFFED_BYTES);
    if (!/^[\s[\ufffd]*$/.test(text) || head.length < wanted || head.length >= SNIFFED_BYTES) return formatOf(text);
    wanted = head.length + 1;
  }
}
