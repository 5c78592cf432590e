import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { projectPath } from './build/paths.ts';
import { manPages } from './man/pages.ts';

for (const file of readdirSync(projectPath('man'))) if (file.endsWith('.1')) rmSync(projectPath('man', file));
for (const [file, text] of manPages()) writeFileSync(projectPath('man', file), text);
