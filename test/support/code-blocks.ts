import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './cli.ts';

/** The bodies of a Markdown page's fenced blocks in one language. */
export function codeBlocks(page, language) {
  const fenced = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms');
  return [...readFileSync(join(ROOT, page), 'utf8').matchAll(fenced)].map(([, body]) => body);
}
