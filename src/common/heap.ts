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

/** Buffers count towards the heap's limit. With a small heap, a stream of them brings a full collection every 20 MB. */
export function expectLargeBuffers(): void {
  setHeapGrowth(500);
}

/** A heap that is large to begin with would otherwise grow to four times its size. */
export function expectLargeHeap(): void {
  setHeapGrowth(50);
}
