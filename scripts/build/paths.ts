import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** An absolute path inside the checkout. */
export function projectPath(...parts: string[]): string {
  return join(root, ...parts);
}
