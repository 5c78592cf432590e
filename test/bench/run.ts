import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PYTHON, TENSORFLOW_ENV } from '../interop/support/peers.ts';

// Extra certificates double Node's start-up, and a pinned BLAS kernel slows numpy.
const { NODE_EXTRA_CA_CERTS, OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...inherited } = process.env;
const env = { ...inherited, ...TENSORFLOW_ENV };

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'tfwire-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export const scratchFile = (name) => join(scratch, name);
export const tfwire = (...args) => [process.execPath, here('../../bin/tfwire.js'), ...args];
export const pythonPeer = (name, ...args) => [PYTHON, here(`peers/${name}.py`), ...args];
export const nodePeer = (name, ...args) => [process.execPath, here(`peers/${name}.mjs`), ...args];

/** Runs `argv` to its end and returns the seconds that took. Output goes to /dev/null unless `stdout` names a file. */
export function seconds({ argv, stdin = '/dev/null', stdout = '/dev/null', status = 0 }) {
  const files = [openSync(stdin, 'r'), openSync(stdout, 'w')];
  const started = performance.now();
  const result = spawnSync(argv[0], argv.slice(1), { env, stdio: [...files, 'ignore'] });
  const elapsed = (performance.now() - started) / 1000;
  for (const fd of files) closeSync(fd);
  if (result.status !== status) throw new Error(`${argv.join(' ')} exited ${result.status}`);
  return elapsed;
}

/** For a peer that times itself, and prints the seconds. */
export function reportedSeconds({ argv }) {
  const result = spawnSync(argv[0], argv.slice(1), { env, encoding: 'utf8' });
  if (result.status !== 0) throw new Error(`${argv.join(' ')} exited ${result.status}: ${result.stderr}`);
  return Number(result.stdout);
}

/** The peak resident memory of the largest process that `job` starts. Node cannot ask that about a child. */
export function peakMegabytes(job) {
  const report = scratchFile('peak');
  seconds({ ...job, argv: pythonPeer('peak_memory', report, ...job.argv) });
  return Number(readFileSync(report, 'utf8'));
}

/** Starts a server and waits for the address on its first line. */
export async function serve(argv) {
  const child = spawn(argv[0], argv.slice(1), { env, stdio: ['ignore', 'pipe', 'ignore'] });
  const [line] = await once(child.stdout, 'data');
  const stop = () => child.kill() && once(child, 'exit');
  return { address: String(line).trim(), stop };
}
