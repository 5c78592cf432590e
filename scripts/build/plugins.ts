import type { Plugin } from 'esbuild';
import { projectPath } from './paths.ts';

/** Resolves `command:NAME` to a program of that one command. */
export const commandEntries: Plugin = {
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

/** commander loads child_process, and with it Node's streams and sockets, for a feature that we do not use. */
export const lazyChildProcess: Plugin = {
  name: 'lazy-child-process',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      /node_modules.commander/.test(importer) ? { path, namespace: 'lazy' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, key) => require('${path}')[key] });`,
    }));
  },
};

/** Most runs of `decode` never use protobufjs, so our imports of it load it on first use. */
export const lazyProtobuf: Plugin = {
  name: 'lazy-protobuf',
  setup(bundler) {
    bundler.onResolve({ filter: /^protobufjs\/light\.js$/ }, ({ path, importer }) =>
      importer.endsWith('.ts') ? { path, namespace: 'on-use' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'on-use' }, ({ path }) => ({
      resolveDir: projectPath(),
      contents: `let library = new Proxy({}, { get: (_, key) => (library = require('${path}'))[key] });
        export { library as default };`,
    }));
  },
};
