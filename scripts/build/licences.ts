import { readdirSync, readFileSync } from 'node:fs';
import { projectPath } from './paths.ts';

/** The licence of every package that has code among `inputs`, since a bundle hands that code on. */
export function licenceNotices(inputs: readonly string[]): string {
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const notices = [...packages].sort().flatMap((directory) =>
    readdirSync(projectPath(directory))
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map(
        (file) =>
          `${directory.replace(/.*node_modules\//, '')}\n\n${readFileSync(projectPath(directory, file), 'utf8')}`,
      ),
  );
  return notices.join(`\n${'-'.repeat(80)}\n`);
}
