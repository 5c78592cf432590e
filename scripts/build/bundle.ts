import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { dependencies } from '../../package.json';
import { licenceNotices } from './licences.ts';
import { projectPath } from './paths.ts';
import { commandEntries, lazyChildProcess, lazyProtobuf } from './plugins.ts';

/**
 * Other libraries are loaded from node_modules, so that an install holds one copy of each. commander is bundled because
 * every run loads it, and the rest because they are ES modules, which `require` cannot load on Node 20.
 */
const BUNDLED_LIBRARIES = ['commander', 'chalk', 'ora', 'string-width', '@exodus/bytes'];

const OPTIONS = {
  absWorkingDir: projectPath(),
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  // Turns `import()` into `require`, which needs no ES module loader.
  supported: { 'dynamic-import': false },
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  minify: true,
  legalComments: 'none',
  external: Object.keys(dependencies).filter((name) => !BUNDLED_LIBRARIES.includes(name)),
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

/** Writes dist/COMMAND.cjs for each command, dist/all.cjs for help and completion, and dist/index.cjs for Node programs. */
export async function bundleCommands(): Promise<void> {
  const names = readdirSync(projectPath('src/cli/commands'))
    .filter((file) => file.endsWith('.ts') && file !== 'completion.ts')
    .map((file) => file.replace(/\.ts$/, ''));
  rmSync(projectPath('dist'), { recursive: true, force: true });

  const builds = await Promise.all([
    build({
      ...OPTIONS,
      entryPoints: [...names, 'all'].map((name) => ({ in: `command:${name}`, out: name })),
      plugins: [commandEntries, lazyChildProcess, lazyProtobuf],
    }),
    build({ ...OPTIONS, entryPoints: ['src/index.ts'], minify: false }),
    build({ ...OPTIONS, entryPoints: ['src/cli/launch.ts'], define: { BUNDLED_COMMANDS: JSON.stringify(names) } }),
  ]);
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(projectPath('dist/THIRD-PARTY-LICENCES.txt'), licenceNotices(inputs));
}
