import type { Server, ServerDuplexStream, ServerUnaryCall, ServerWritableStream, sendUnaryData } from '@grpc/grpc-js';
import { bufferView } from '../../base/bytes.ts';
import { type Method, methodOf } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { FileDescriptors } from '../../schema/file-descriptors.ts';
import {
  type HealthCheckRequest,
  type HealthCheckResponse,
  type HealthListResponse,
  type ServerReflectionRequest,
  type ServerReflectionResponse,
  HealthCheckResponse_ServingStatus as ServingStatus,
} from '../../schema/generated/messages.ts';

const HEALTH = 'grpc.health.v1.Health';

type Health = Init<HealthCheckResponse>;
type Watcher = ServerWritableStream<HealthCheckRequest, Health>;

/** The same for every worker, and slow to build. */
let descriptors: FileDescriptors | undefined;

/** gRPC's own health check and server reflection. */
export class StandardServices {
  private serving = true;
  private readonly watchers = new Set<Watcher>();

  constructor(private readonly services: readonly string[]) {}

  setServing(serving: boolean): void {
    if (serving === this.serving) return;
    this.serving = serving;
    for (const watcher of this.watchers) watcher.write(this.healthOf(watcher.request.service));
  }

  /** Health checks wait for `unfrozen`. Reflection does not, so that a hanging worker can still be called by name. */
  addTo(server: Server, unfrozen: () => Promise<void> | undefined): void {
    const add = ({ path, request, response }: Method, kind: string, serve: (...args: never[]) => unknown) => {
      const encode = (message: unknown) => bufferView(response.encode(message as object));
      server.register(path, serve as () => void, encode, request.decode, kind);
    };
    const check = async (call: ServerUnaryCall<HealthCheckRequest, Health>, respond: sendUnaryData<Health>) => {
      await unfrozen();
      const health = this.healthOf(call.request.service);
      if (health.status !== ServingStatus.SERVICE_UNKNOWN) respond(null, health);
      else respond(new RpcError(Code.NOT_FOUND, `The worker has no service ${call.request.service}.`));
    };
    add(methodOf(HEALTH, 'Check'), 'unary', check);
    add(methodOf(HEALTH, 'List'), 'unary', async (_: unknown, respond: sendUnaryData<Init<HealthListResponse>>) => {
      await unfrozen();
      respond(null, {
        statuses: Object.fromEntries(['', ...this.services].map((name) => [name, this.healthOf(name)])),
      });
    });
    add(methodOf(HEALTH, 'Watch'), 'serverStream', async (watcher: Watcher) => {
      await unfrozen();
      if (watcher.cancelled) return;
      this.watchers.add(watcher.on('cancelled', () => this.watchers.delete(watcher)));
      watcher.write(this.healthOf(watcher.request.service));
    });

    const reflection = methodOf('grpc.reflection.v1.ServerReflection', 'ServerReflectionInfo');
    const reflect = (stream: ServerDuplexStream<ServerReflectionRequest, Init<ServerReflectionResponse>>) => {
      stream.on('data', (request: ServerReflectionRequest) => {
        stream.write({ validHost: request.host, originalRequest: request, ...this.describe(request) });
      });
      stream.on('end', () => stream.end());
    };
    add(reflection, 'bidi', reflect);
    add({ ...reflection, path: reflection.path.replace('.v1.', '.v1alpha.') }, 'bidi', reflect);
  }

  private healthOf(service: string): Health {
    if (service !== '' && !this.services.includes(service)) return { status: ServingStatus.SERVICE_UNKNOWN };
    return { status: this.serving ? ServingStatus.SERVING : ServingStatus.NOT_SERVING };
  }

  private describe(request: ServerReflectionRequest): Init<ServerReflectionResponse> {
    const { messageRequest: asked, fileByFilename, fileContainingSymbol, allExtensionNumbersOfType } = request;
    if (asked === 'listServices') {
      return { listServicesResponse: { service: [...this.services, HEALTH].map((name) => ({ name })) } };
    }
    const library = require('../../schema/file-descriptors.ts') as typeof import('../../schema/file-descriptors.ts');
    descriptors ??= new library.FileDescriptors();
    const name = fileByFilename || fileContainingSymbol || allExtensionNumbersOfType || '';
    const files = asked === 'fileByFilename' ? descriptors.named(name) : descriptors.containing(name);
    if (!files) return { errorResponse: { errorCode: Code.NOT_FOUND, errorMessage: `Not in the schema: ${name}` } };
    // The schema declares no extensions.
    if (asked === 'allExtensionNumbersOfType') return { allExtensionNumbersResponse: { baseTypeName: name } };
    return { fileDescriptorResponse: { fileDescriptorProto: files } };
  }
}
