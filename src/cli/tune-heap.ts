/** With more workers than this, more collections are a lesser cost than a larger heap. */
const MANY_WORKERS = 32;

let isTuned = false;

/**
 * Sets how far V8 lets the heap grow between full collections, for a command that moves tensors for `workers` workers.
 * Buffers count towards the heap's limit, so with a small heap a stream of them brings a full collection every 20 MB.
 * The heap of many workers is large to begin with, and would otherwise grow to four times that.
 */
export function tuneHeap(workers: number): void {
  if (isTuned) return;
  isTuned = true;
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  setFlagsFromString(`--heap-growing-percent=${workers > MANY_WORKERS ? 50 : 500}`);
}

/** Nothing outlives its call, yet over a long capture V8 would let garbage double the size of the process. */
export function keepHeapSmall(): void {
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
}
