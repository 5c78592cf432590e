let chosen = false;

/**
 * Sets how far V8 lets the heap grow between full collections, in percent of what is live. The first call decides.
 * It is made late and undone at exit, because cached bytecode is accepted only under the flags it was made with.
 */
function setHeapGrowth(percent: number): void {
  if (chosen) return;
  chosen = true;
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  process.prependListener('exit', () => setFlagsFromString('--heap-growing-percent=0'));
}

/** With more workers than this, more collections are a lesser cost than a larger heap. */
const MANY_WORKERS = 32;

/** The heap of many workers is large to begin with, and would otherwise grow to four times that. */
export function expectWorkers(count: number): void {
  if (count > MANY_WORKERS) setHeapGrowth(50);
}

/** Below this a buffer is not worth the trouble, and may be part of a pool that others use. */
const LARGE_BUFFER_BYTES = 256 * 1024;

let closedPort: import('node:worker_threads').MessagePort | undefined;

/**
 * Gives back at once the memory that `bytes` is a view of, after which every view of it is empty. The collector lets
 * over 100 MB of such buffers pile up. Sending one to a closed port frees it; `ArrayBuffer.transfer` needs Node 21.
 */
export function freeBuffer({ buffer }: Uint8Array): void {
  if (buffer.byteLength < LARGE_BUFFER_BYTES) return;
  if (!closedPort) {
    closedPort = new (require('node:worker_threads') as typeof import('node:worker_threads')).MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(null, [buffer as ArrayBuffer]);
}
