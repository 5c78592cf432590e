import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'rolldown';
import { dependencies } from '../../package.json';
import { licenceNotices } from './licences.ts';
import { projectPath } from './paths.ts';
import { commandEntries, lazyChildProcess, separateLibraries } from './plugins.ts';

/** ES modules, which `require` cannot load on Node 20, by the name of the file that each is converted to. */
const CONVERTED_LIBRARIES = {
  chalk: 'chalk',
  'string-width': 'string-width',
  encoding: '@exodus/bytes/encoding-lite.js',
};

/**
 * commander is bundled because every run loads it, and the rest because they are ES modules. Other libraries are loaded
 * from node_modules, so that an install holds one copy of each.
 */
const BUNDLED_PACKAGES = ['commander', 'chalk', 'ora', 'string-width', '@exodus/bytes'];
const EXTERNAL_PACKAGES = Object.keys(dependencies).filter((name) => !BUNDLED_PACKAGES.includes(name));

/**
 * Writes dist/COMMAND.cjs for each command, dist/all.cjs for help and completion, and dist/index.cjs for Node programs.
 * Most of a short run goes on compiling, so each `import()` becomes a file of its own, read only by the runs that need it.
 */
export async function bundleCommands(): Promise<void> {
  const names = readdirSync(projectPath('src/cli/commands'))
    .filter((file) => file.endsWith('.ts') && file !== 'completion.ts')
    .map((file) => file.replace(/\.ts$/, ''));
  rmSync(projectPath('dist'), { recursive: true, force: true });

  const outputs = await build([
    ...[...names, 'all'].map((name) => bundleOf(name, `command:${name}`)),
    ...Object.entries(CONVERTED_LIBRARIES).map(([name, library]) => bundleOf(`lib-${name}`, library)),
    bundleOf('index', 'src/index.ts'),
    bundleOf('launch', 'src/cli/launch.ts', { BUNDLED_COMMANDS: JSON.stringify(names) }),
  ]);
  const inputs = outputs.flatMap(({ output }) =>
    output.flatMap((file) => (file.type === 'chunk' ? file.moduleIds : [])),
  );
  writeFileSync(projectPath('dist/THIRD-PARTY-LICENCES.txt'), licenceNotices(inputs));
}

function bundleOf(name: string, entry: string, define: Record<string, string> = {}): BuildOptions {
  return {
    cwd: projectPath(),
    input: { [name]: entry },
    platform: 'node',
    external: (id) => EXTERNAL_PACKAGES.some((each) => id === each || id.startsWith(`${each}/`)),
    plugins: [commandEntries, separateLibraries(CONVERTED_LIBRARIES), lazyChildProcess],
    transform: { target: 'node20', define },
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    output: {
      dir: projectPath('dist'),
      format: 'cjs',
      exports: 'named',
      entryFileNames: '[name].cjs',
      chunkFileNames: `${name}-[name].cjs`,
      // Turns `import()` into `require`, which needs no ES module loader.
      dynamicImportInCjs: false,
      comments: false,
      // One character beyond ASCII makes V8 hold, and scan, a whole file at two bytes a character.
      charset: 'ascii',
      // A Node program's stack traces should have names in them.
      minify: name !== 'index',
    },
  };
}
