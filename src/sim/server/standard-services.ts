import type { MethodDefinition, Server, ServiceDefinition, UntypedServiceImplementation } from '@grpc/grpc-js';
import type { HealthImplementation } from 'grpc-health-check';

type Kind = 'unary' | 'serverStream' | 'bidi';
type Serve = (...args: unknown[]) => void;
type Registrar = Pick<Server, 'addService'>;
type Methods = Map<string, MethodDefinition<unknown, unknown> & { serve: Serve }>;

const HEALTH = 'grpc.health.v1.Health';
const HEALTH_METHODS: Record<string, Kind> = { Check: 'unary', List: 'unary', Watch: 'serverStream' };
const REFLECTION_PATHS = ['v1', 'v1alpha'].map((v) => `/grpc.reflection.${v}.ServerReflection/ServerReflectionInfo`);

/** The same for every worker, and slow to build, so it is kept by the list of services. */
const reflections = new Map<string, Methods>();

/**
 * Server reflection and the health service. Their packages parse .proto files as they load, so each path is served
 * by a stand-in that loads the real thing when it is first called.
 */
export class StandardServices {
  private serving = true;
  private health: { readonly service: HealthImplementation; readonly methods: Methods } | undefined;

  constructor(private readonly services: readonly string[]) {}

  setServing(serving: boolean): void {
    if (serving === this.serving) return;
    this.serving = serving;
    if (this.health) this.report(this.health.service);
  }

  /** Health checks wait for `unfrozen`. Reflection does not, so that a hanging worker can still be called by name. */
  addTo(server: Server, unfrozen: () => Promise<void> | undefined): void {
    for (const [name, kind] of Object.entries(HEALTH_METHODS)) {
      standIn(server, `/${HEALTH}/${name}`, kind, () => this.healthMethods(), unfrozen);
    }
    for (const path of REFLECTION_PATHS) standIn(server, path, 'bidi', () => this.reflectionMethods());
  }

  private healthMethods(): Methods {
    if (!this.health) {
      const { HealthImplementation } = require('grpc-health-check') as typeof import('grpc-health-check');
      const service = new HealthImplementation();
      this.report(service);
      this.health = { service, methods: methodsAddedBy(service) };
    }
    return this.health.methods;
  }

  private report(health: HealthImplementation): void {
    for (const name of ['', ...this.services]) health.setStatus(name, this.serving ? 'SERVING' : 'NOT_SERVING');
  }

  private reflectionMethods(): Methods {
    const key = this.services.join();
    if (!reflections.has(key)) {
      const { reflectionService } = require('./reflection.ts') as typeof import('./reflection.ts');
      reflections.set(key, methodsAddedBy(reflectionService([...this.services, HEALTH])));
    }
    return reflections.get(key)!;
  }
}

function standIn(server: Server, path: string, kind: Kind, load: () => Methods, ready?: () => unknown): void {
  const real = () => load().get(path)!;
  const serve: Serve = async (...args) => {
    await ready?.();
    real().serve(...args);
  };
  server.register<unknown, unknown>(
    path,
    serve,
    (response) => real().responseSerialize(response),
    (bytes) => real().requestDeserialize(bytes),
    kind,
  );
}

function methodsAddedBy(service: { addToServer(server: Registrar): void }): Methods {
  const methods: Methods = new Map();
  service.addToServer({
    addService(definitions: ServiceDefinition, implementation: UntypedServiceImplementation) {
      for (const [name, definition] of Object.entries(definitions)) {
        const serve = (implementation[name] ?? implementation[definition.originalName!]) as Serve;
        methods.set(definition.path, { ...definition, serve });
      }
    },
  });
  return methods;
}
