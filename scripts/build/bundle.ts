import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { licenceNotices } from './licences.ts';
import { projectPath } from './paths.ts';
import { commandEntries, lazyChildProcess, lazyProtobuf, SHARED_LIBRARIES, sharedLibraries } from './plugins.ts';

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
  // One copy of long, without its WebAssembly helper, which takes a tenth of Node's start-up time to compile.
  alias: { long: projectPath('node_modules/long/umd/index.js') },
  define: { 'WebAssembly.Module': 'Object', 'WebAssembly.Instance': 'Object' },
  legalComments: 'none',
  // These read their own .proto files from disk, so they stay in node_modules and load on first use.
  external: ['@grpc/reflection', 'grpc-health-check', '@grpc/proto-loader'],
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

/** The form in which src/cli/launch.ts evaluates a bundle. */
const AS_FUNCTION = { banner: { js: '(function (module, exports, require) {' }, footer: { js: '})' } };

/** Writes dist/COMMAND.cjs for each command, and dist/all.cjs for what needs them all: help and completion. */
export async function bundleCommands(): Promise<void> {
  const names = readdirSync(projectPath('src/cli/commands'))
    .filter((file) => file.endsWith('.ts') && file !== 'completion.ts')
    .map((file) => file.replace(/\.ts$/, ''));
  rmSync(projectPath('dist'), { recursive: true, force: true });

  const builds = await Promise.all([
    build({
      ...OPTIONS,
      ...AS_FUNCTION,
      entryPoints: [...names, 'all'].map((name) => ({ in: `command:${name}`, out: name })),
      plugins: [commandEntries, sharedLibraries, lazyChildProcess, lazyProtobuf],
    }),
    build({
      ...OPTIONS,
      ...AS_FUNCTION,
      entryPoints: Object.entries(SHARED_LIBRARIES).map(([library, name]) => ({ in: library, out: name })),
    }),
    build({ ...OPTIONS, entryPoints: ['src/cli/launch.ts'], define: { BUNDLED_COMMANDS: JSON.stringify(names) } }),
  ]);
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(projectPath('dist/THIRD-PARTY-LICENCES.txt'), licenceNotices(inputs));
}
