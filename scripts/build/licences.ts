import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence of every package that has code among `inputs`, since a bundle hands that code on. */
export function licenceNotices(inputs: readonly string[]): string {
  const packages = new Set(
    inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input.replaceAll('\\', '/')) ?? []),
  );
  const notices = [...packages].sort().flatMap((directory) =>
    readdirSync(directory)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => `${directory.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(directory, file), 'utf8')}`),
  );
  return notices.join(`\n${'-'.repeat(80)}\n`);
}
