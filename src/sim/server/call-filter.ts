import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type Method, methodsOf, type ServiceName } from '../../rpc/services.ts';
import type { EnqueueRequest, RunComponentFunctionRequest } from '../../schema/generated/messages.ts';
import { OPS } from '../runtime/ops/table.ts';
import { inField } from '../scenario/mistake.ts';

const SERVICES: readonly ServiceName[] = [
  'tensorflow.WorkerService',
  'tensorflow.eager.EagerService',
  'tensorflow.MasterService',
  'tfwire.WorkerControl',
  'tfwire.OutfeedControl',
  'tfwire.Simulator',
];

/** Which calls a filter that names no method takes in. */
export type Scope = (method: Method) => boolean;

/** The calls that a real worker would get too. These are logged and counted. */
export const TENSORFLOW_CALLS: Scope = ({ service }) => service.startsWith('tensorflow.');

/** All but the calls that must get through for a fault to be seen and undone. */
export const CLIENT_CALLS: Scope = ({ service, name }) => service !== 'tfwire.Simulator' && name !== 'Identify';

/** Picks calls by method, by op, or by both. */
export class CallFilter {
  private readonly method: Method | undefined;
  private readonly op: string | undefined;

  /** Throws a Mistake for a name that no worker knows. */
  constructor(
    { method, op }: { readonly method: string; readonly op: string },
    private readonly scope: Scope,
  ) {
    this.method = method ? inField(['method'], () => methodNamed(method)) : undefined;
    this.op = op ? inField(['op'], () => opNamed(op)) : undefined;
  }

  get isNarrowed(): boolean {
    return Boolean(this.method ?? this.op);
  }

  /** "GetStatus calls", "calls that run WorkerHeartbeat". */
  get about(): string {
    return `${this.method ? `${this.method.name} ` : ''}calls${this.op ? ` that run ${this.op}` : ''}`;
  }

  matches(call: { readonly method: Method; readonly request: unknown }): boolean {
    if (this.method ? this.method !== call.method : !this.scope(call.method)) return false;
    return this.op === undefined || runsOp(call.method, call.request, this.op);
  }
}

function opNamed(name: string): string {
  if (OPS.has(name)) return name;
  throw new TfwireError('usage', `a worker has no op "${name}"`, {
    hint: didYouMean(name, OPS.keys()) ?? '`tfwire schema ops` lists the ops',
  });
}

/** Takes a bare name in any letter case, or a path such as `/tensorflow.WorkerService/GetStatus`. */
function methodNamed(text: string): Method {
  const methods = SERVICES.flatMap(methodsOf);
  const name = text.split(/[./]/).at(-1)!;
  const found = methods.find((method) => method.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  if (OPS.has(name)) throw new TfwireError('usage', `${name} is an op, not a method`, { hint: 'give it as the op' });
  const names = methods.map((method) => method.name);
  throw new TfwireError('usage', `a worker has no method "${text}"`, {
    hint: didYouMean(name, names) ?? '`tfwire schema EagerService` and `tfwire schema WorkerService` list methods',
  });
}

function runsOp({ service }: Method, request: unknown, op: string): boolean {
  if (service !== 'tensorflow.eager.EagerService') return false;
  const { queue = [], operation } = request as Partial<EnqueueRequest & RunComponentFunctionRequest>;
  return operation?.name === op || queue.some((item) => item.operation?.name === op);
}
