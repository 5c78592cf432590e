import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cleanups } from './cleanups.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const BIN = join(ROOT, 'bin/tfwire.js');
/** TFWIRE_NODE runs the command under another version of Node. */
const NODE = process.env.TFWIRE_NODE ?? process.execPath;

const NODE_WARNING = /^\(node:\d+\) .*Warning: /m;

let scratch;

/** This test file's own directory, which has `tfwire` and `node` in it. */
function scratchDir() {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), 'tfwire-test-'));
    symlinkSync(BIN, join(scratch, 'tfwire'));
    symlinkSync(NODE, join(scratch, 'node'));
  }
  return scratch;
}

const running = new Set();
cleanups.add(() => {
  for (const child of running) child.kill('SIGKILL');
  if (scratch) rmSync(scratch, { recursive: true, force: true });
  scratch = undefined;
});

/** An empty directory that is removed after the test file. */
export function tempDir() {
  return mkdtempSync(join(scratchDir(), 'dir-'));
}

/** Starts a program with `tfwire` on its PATH. `done` gives its status and output once it has ended. */
export function start(command, args, { input, env, cwd, keepStdinOpen = false } = {}) {
  const { TFWIRE_TARGET, NO_COLOR, FORCE_COLOR, NODE_EXTRA_CA_CERTS, ...inherited } = process.env;
  const child = spawn(command, args, {
    cwd,
    env: { ...inherited, PATH: `${scratchDir()}${delimiter}${inherited.PATH}`, ...env },
  });
  running.add(child);
  const out = [];
  const err = [];
  child.stdout.on('data', (chunk) => out.push(chunk));
  child.stderr.on('data', (chunk) => err.push(chunk));
  // A command may rightly end without reading its input.
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.write(input);
  if (!keepStdinOpen) child.stdin.end();

  const output = () => {
    const bytes = Buffer.concat(out);
    return {
      bytes,
      get stdout() {
        return bytes.toString();
      },
      stderr: Buffer.concat(err).toString(),
    };
  };
  const done = new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) => {
      running.delete(child);
      const result = Object.assign(output(), { status, signal });
      if (NODE_WARNING.test(result.stderr)) reject(new Error(`Node printed a warning: ${result.stderr}`));
      else resolve(result);
    });
  });
  return { child, done, output };
}

export function startTfwire(args, options) {
  return start(NODE, [BIN, ...args], options);
}

/** Runs the built command to its end: `{ status, signal, stdout, bytes, stderr }`. */
export function tfwire(args, options) {
  return startTfwire(args, options).done;
}

export function shell(script, options) {
  return start('sh', ['-c', script], options).done;
}

export function jsonLines(text) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
