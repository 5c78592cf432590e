import type { Plugin } from 'rolldown';
import { projectPath } from './paths.ts';

/** Resolves `command:NAME` to a program of that one command. */
export const commandEntries: Plugin = {
  name: 'command-entries',
  resolveId: { filter: { id: /^command:/ }, handler: (id) => `\0${id}` },
  load: {
    filter: { id: /^.command:/ },
    handler(id) {
      const name = id.split(':')[1];
      const from = (file: string) => JSON.stringify(projectPath('src/cli', file));
      const commands =
        name === 'all'
          ? `import { allCommands } from ${from('all-commands.ts')}; main(allCommands());`
          : `import { ${name}Command } from ${from(`commands/${name}.ts`)}; main([${name}Command()]);`;
      return `import { main } from ${from('main.ts')}; ${commands}`;
    },
  },
};

/** Points a `require` of one of these libraries at its own file, so that only the runs that use it compile it. */
export function separateLibraries(libraries: Readonly<Record<string, string>>): Plugin {
  const files = new Map(Object.entries(libraries).map(([name, library]) => [library, `./lib-${name}.cjs`]));
  return {
    name: 'separate-libraries',
    resolveId: {
      filter: { id: new RegExp(`^(${[...files.keys()].join('|')})$`) },
      handler: (id, _, { kind }) => (kind === 'require-call' ? { id: files.get(id)!, external: 'absolute' } : null),
    },
  };
}

/** commander loads child_process, and with it Node's streams and sockets, for a feature that we do not use. */
export const lazyChildProcess: Plugin = {
  name: 'lazy-child-process',
  resolveId: {
    filter: { id: /^node:child_process$/ },
    handler: (_, importer = '') => (/node_modules.commander/.test(importer) ? '\0lazy-child-process' : null),
  },
  load: {
    filter: { id: /^.lazy-child-process$/ },
    handler: () => "module.exports = new Proxy({}, { get: (_, key) => require('node:child_process')[key] });",
  },
};
