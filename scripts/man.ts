import './provide-require.ts';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import manifest from '../package.json';
import { projectPath } from './build/paths.ts';
import { manPages } from './man/pages.ts';

for (const file of readdirSync(projectPath('man'))) if (file.endsWith('.1')) rmSync(projectPath('man', file));
for (const [file, text] of manPages()) writeFileSync(projectPath('man', file), text);

// `npm install -g` links only the pages that package.json names.
const man = readdirSync(projectPath('man')).map((file) => `man/${file}`);
writeFileSync(projectPath('package.json'), `${JSON.stringify({ ...manifest, man }, null, 2)}\n`);
