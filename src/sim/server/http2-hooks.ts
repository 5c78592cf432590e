// What grpc-js gives no way to see or to set, done on the HTTP/2 server beneath it.
import type { Http2Server, Http2Session, IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import type { Server } from '@grpc/grpc-js';
import { MAX_TIMER_MS } from '../../base/duration.ts';

const TIMEOUT_UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000 };
const PROBE_INTERVAL_MS = 500;
const PING_FRAME_BYTES = 17;

/** `onStream` hears of each call before grpc-js does, also of those for which grpc-js has no handler. */
export function hookHttp2(server: Server, onStream: (path: string, stream: ServerHttp2Stream) => void): void {
  const { http2Servers } = server as unknown as { http2Servers: Map<Http2Server, unknown> };
  for (const http2 of http2Servers.keys()) {
    http2.on('session', closeWhenBroken);
    http2.prependListener('stream', (stream, headers) => {
      dropDistantDeadline(headers);
      if (headers['content-type']?.startsWith('application/grpc')) onStream(headers[':path'] ?? '', stream);
    });
  }
}

/** grpc-js cuts a timeout to 32 bits, so one above 24.8 days would expire at once. The caller's own timer still runs. */
function dropDistantDeadline(headers: IncomingHttpHeaders): void {
  const timeout = headers['grpc-timeout'];
  if (typeof timeout !== 'string') return;
  const timeoutMs = Number.parseInt(timeout, 10) * (TIMEOUT_UNIT_MS[timeout.at(-1)!] ?? 0);
  if (timeoutMs > MAX_TIMER_MS) delete headers['grpc-timeout'];
}

/**
 * After a protocol error Node 20 sends GOAWAY and stops reading, with no event, so it never sees the socket close. Such
 * a session writes nothing more. So new input is followed by a ping, and a session that does not write it is closed.
 * The ping need not be answered, and waits while the socket is full: a client that is paused keeps its connection.
 */
function closeWhenBroken(session: Http2Session): void {
  let checkedBytes = 0;
  let writtenBeforePing: number | undefined;
  const timer = setInterval(() => {
    if (session.destroyed) return;
    const { bytesRead, bytesWritten } = session.socket;
    const { _handle: handle } = session.socket as { _handle?: { writeQueueSize: number } };
    if (handle?.writeQueueSize !== 0) return;
    if (bytesWritten === writtenBeforePing) return session.destroy();
    writtenBeforePing = undefined;
    if (bytesRead === checkedBytes || session.closed) return;
    checkedBytes = bytesRead;
    const isSent = session.ping((error) => {
      if (!error && !session.destroyed) checkedBytes += PING_FRAME_BYTES;
    });
    if (isSent) writtenBeforePing = bytesWritten;
  }, PROBE_INTERVAL_MS).unref();
  session.once('close', () => clearInterval(timer));
}
