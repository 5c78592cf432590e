import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { projectPath } from './paths.ts';

/** Writes dist/index.d.cts. The exports of src/index.ts use only the types of src/api-types.ts, so the two make one file. */
export function declareApi(): void {
  const draft = projectPath('dist/declarations');
  const flags = '--ignoreConfig --declaration --emitDeclarationOnly --noCheck --noResolve --target es2023'.split(' ');
  const sources = ['src/api-types.ts', 'src/index.ts'].map((file) => projectPath(file));
  execFileSync(process.execPath, [
    projectPath('node_modules/typescript/bin/tsc'),
    ...flags,
    '--outDir',
    draft,
    ...sources,
  ]);
  const text = ['api-types', 'index'].map((name) => readFileSync(`${draft}/${name}.d.ts`, 'utf8')).join('');
  writeFileSync(projectPath('dist/index.d.cts'), text.replace(/^.* from '\.\/api-types\.ts';\n/gm, ''));
  rmSync(draft, { recursive: true });
}
