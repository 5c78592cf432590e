import { closeSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** The commands that have a bundle of their own. The build fills this in. */
declare const BUNDLED_COMMANDS: readonly string[];

const CACHE = `${__dirname}/cache`;
/** This share of the runs adds to the cache, which would otherwise suit only whatever was run first. */
const TOP_UP_SHARE = 1 / 8;
const loaded = new Map<string, { exports: unknown }>();

/** Runs the bundle of the command named in `args`, and no other. */
export function launch(args: readonly string[]): void {
  const name = BUNDLED_COMMANDS.find((command) => command === args[0]) ?? 'all';
  load(name, !args.includes('--help'));
}

/**
 * Like `require`, but with V8's bytecode from an earlier run, as compiling takes longer than most commands do.
 * Node's own `module.enableCompileCache` needs version 22.
 */
function load(name: string, isTypicalRun: boolean): unknown {
  const module = loaded.get(name) ?? { exports: {} };
  if (loaded.has(name)) return module.exports;
  loaded.set(name, module);

  const filename = `${__dirname}/${name}.cjs`;
  const cacheFile = `${CACHE}/${name}-${process.versions.v8}-${process.arch}`;
  const cachedData = attempt(() => readFileSync(cacheFile));
  const script = new Script(readFileSync(filename).toString(), { filename, cachedData });
  const cachedBytes = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
  if (isTypicalRun && (cachedBytes === 0 || Math.random() < TOP_UP_SHARE)) {
    // At exit, the bytecode includes every function that the run has used.
    process.once('exit', (status) => status === 0 && save(cacheFile, script, cachedBytes));
  }
  script.runInThisContext()(module, module.exports, (id: string) =>
    id.startsWith('./') ? load(id.slice(2), isTypicalRun) : require(id),
  );
  return module.exports;
}

function save(cacheFile: string, script: Script, cachedBytes: number): void {
  const draft = `${cacheFile}.${process.pid}`;
  attempt(() => {
    mkdirSync(CACHE, { recursive: true });
    // Opened first, so that a read-only install does not pay for bytecode it cannot keep.
    const fd = openSync(draft, 'w');
    const bytecode = script.createCachedData();
    if (bytecode.length <= cachedBytes) return;
    writeFileSync(fd, bytecode);
    closeSync(fd);
    renameSync(draft, cacheFile);
  });
  attempt(() => rmSync(draft));
}

/** The cache only saves time, so no trouble with it may fail a command. */
function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
