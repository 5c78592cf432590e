/** The commands that have a bundle of their own. The build fills this in. */
declare const BUNDLED_COMMANDS: readonly string[];

/** Runs the bundle of the command named in `args`, and no other. */
export function launch(args: readonly string[]): void {
  // From Node 22 on. The cache is Node's own, in the temporary directory, and Node checks it before use.
  (require('node:module') as { enableCompileCache?(): unknown }).enableCompileCache?.();
  const name = BUNDLED_COMMANDS.find((command) => command === args[0]) ?? 'all';
  require(`${__dirname}/${name}.cjs`);
}
