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
