import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import { projectPath } from './paths.ts';

/** Large libraries that several commands need. Each is bundled once, into dist/lib. */
const SHARED_LIBRARIES: Record<string, string> = { '@grpc/grpc-js': 'grpc', ora: 'ora' };

/** These read their own .proto files from disk, so they stay in node_modules and load on first use. */
const UNBUNDLED = ['@grpc/reflection', 'grpc-health-check', '@grpc/proto-loader'];

/** Writes dist/COMMAND.cjs for each command, and dist/all.cjs for what needs them all: help and completion. */
export async function bundleCommands(): Promise<void> {
  const names = readdirSync(projectPath('src/cli/commands'))
    .filter((file) => file.endsWith('.ts') && file !== 'completion.ts')
    .map((file) => file.replace(/\.ts$/, ''));
  rmSync(projectPath('dist'), { recursive: true, force: true });
  mkdirSync(projectPath('dist'));
  writeFileSync(projectPath('dist/commands.json'), JSON.stringify(names));

  const common = {
    absWorkingDir: projectPath(),
    bundle: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    minifyWhitespace: true,
    minifySyntax: true,
    external: UNBUNDLED,
    logLevel: 'warning',
  } as const;
  await build({
    ...common,
    entryPoints: [...names, 'all'].map((name) => ({ in: `command:${name}`, out: name })),
    plugins: [commandEntries, sharedLibraries],
  });
  await build({
    ...common,
    entryPoints: Object.entries(SHARED_LIBRARIES).map(([library, name]) => ({ in: library, out: `lib/${name}` })),
  });
}

const commandEntries: Plugin = {
  name: 'command-entries',
  setup(bundler) {
    bundler.onResolve({ filter: /^command:/ }, ({ path }) => ({ path: path.split(':')[1]!, namespace: 'command' }));
    bundler.onLoad({ filter: /./, namespace: 'command' }, ({ path }) => ({
      resolveDir: projectPath('src/cli'),
      contents:
        path === 'all'
          ? "import { main } from './main.ts'; import { allCommands } from './all-commands.ts'; main(allCommands());"
          : `import { main } from './main.ts'; import { ${path}Command } from './commands/${path}.ts'; main([${path}Command()]);`,
    }));
  },
};

const sharedLibraries: Plugin = {
  name: 'shared-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: /^(@grpc\/grpc-js|ora)$/ }, ({ path, namespace }) =>
      namespace === 'library'
        ? { path: `./lib/${SHARED_LIBRARIES[path]}.cjs`, external: true }
        : { path, namespace: 'library' },
    );
    // Going through a CommonJS stub turns `import('ora')` into a plain require, which needs no ES module loader.
    bundler.onLoad({ filter: /./, namespace: 'library' }, ({ path }) => ({
      contents: `const library = require('${path}'); module.exports = library.default ?? library;`,
    }));
  },
};
