import type { Socket } from 'node:net';
import type { ConnectionInjector } from '@grpc/grpc-js';
import { CHANNEL_OPTIONS } from '../../rpc/channel-options.ts';
import { type Handlers, methodsOf, type ServiceName } from '../../rpc/services.ts';
import { type AnyHandler, Dispatcher, type Traffic } from './dispatcher.ts';
import { hookHttp2 } from './http2-hooks.ts';
import { StandardServices } from './standard-services.ts';

/** How long a closed server's last answers have to get out. */
const FLUSH_MS = 1000;

export interface RpcServerOptions {
  services: { [S in ServiceName]?: Handlers<S> };
  /** Absent on a server whose calls are neither logged nor disturbed. */
  traffic?: Traffic;
  /** Called whenever the last connection has closed. */
  onDeserted?(): void;
}

/**
 * A grpc-js server for the connections it is handed. We accept them ourselves because grpc-js, with channelz off,
 * has no way to drop a connection. It also means that a worker that nobody calls costs next to nothing.
 */
export class RpcServer {
  private readonly sockets = new Set<Socket>();
  private readonly dispatcher: Dispatcher;
  private readonly standard: StandardServices;
  private injector: Promise<ConnectionInjector> | undefined;

  constructor(private readonly options: RpcServerOptions) {
    this.dispatcher = new Dispatcher(options.traffic);
    this.standard = new StandardServices(Object.keys(options.services));
  }

  readonly accept = (socket: Socket): void => {
    this.sockets.add(socket);
    // The close event that follows an error is all we need.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.sockets.delete(socket);
      if (this.sockets.size === 0) this.options.onDeserted?.();
    });
    this.injector ??= this.startGrpc();
    this.injector.then((injector) => injector.injectConnection(socket));
  };

  /** What the standard health service reports. */
  setServing(serving: boolean): void {
    this.standard.setServing(serving);
  }

  /** Fails the calls in progress at once, and resolves when every connection has gone. */
  async close(): Promise<void> {
    const answered = this.dispatcher.close();
    const gone = [...this.sockets].map((socket) => new Promise((resolve) => socket.once('close', resolve)));
    const deadline = setTimeout(() => {
      for (const socket of this.sockets) socket.destroy();
    }, FLUSH_MS);
    await answered;
    (await this.injector)?.destroy();
    await Promise.all(gone);
    clearTimeout(deadline);
  }

  private async startGrpc(): Promise<ConnectionInjector> {
    const { Server, ServerCredentials } = await import('@grpc/grpc-js');
    const server = new Server(CHANNEL_OPTIONS);
    // Messages pass through grpc-js as bytes: the call log keeps them, and a decoding error gets our own words.
    const asIs = (bytes: Buffer) => bytes;
    const known = new Set<string>();
    for (const [service, handlers] of Object.entries(this.options.services)) {
      for (const method of methodsOf(service as ServiceName)) {
        const handler = (handlers as Record<string, AnyHandler | undefined>)[method.name]?.bind(handlers);
        const serve = this.dispatcher.serverOf(method, handler);
        known.add(method.path);
        server.register(method.path, serve, asIs, asIs, method.streaming ? 'bidi' : 'unary');
      }
    }
    this.standard.addTo(server, () => this.options.traffic?.unfrozen?.());
    const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
    hookHttp2(server, (path, { session }) => {
      if (known.has(path) || path.startsWith('/grpc.')) return;
      this.options.traffic?.log.unknownMethod(path, `${session?.socket.remoteAddress}:${session?.socket.remotePort}`);
    });
    return injector;
  }
}
