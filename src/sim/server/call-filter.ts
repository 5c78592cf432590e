import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { WORKER_SERVICES } from '../../calls/call.ts';
import { type Method, methodsOf } from '../../rpc/services.ts';
import { OPS } from '../runtime/ops/table.ts';
import { inField } from '../scenario/fields.ts';

/** The methods whose requests run ops. */
const OP_METHODS = ['Enqueue', 'StreamingEnqueue', 'RunComponentFunction', 'RunGraph', 'RunStep', 'RunCallable'];

/** Which calls a filter that names no method takes in. */
export type MethodTest = (method: Method) => boolean;

/** The calls that a real worker would get too. These are logged and counted. */
export const TENSORFLOW_CALLS: MethodTest = ({ service }) => service.startsWith('tensorflow.');

/** All but the calls that must get through for a fault to be seen and undone. */
export const CLIENT_CALLS: MethodTest = ({ service, name }) => service !== 'tfwire.Simulator' && name !== 'Identify';

/** Picks the calls that a fault applies to: by method, by op, or by both. */
export class CallFilter {
  private readonly method: Method | undefined;
  private readonly op: string | undefined;

  /** Throws for a filter that no call can match, blaming its field. */
  constructor(
    { method, op }: { readonly method: string; readonly op: string },
    private readonly scope: MethodTest,
  ) {
    this.method = method ? inField(['method'], () => methodNamed(method)) : undefined;
    this.op = op ? inField(['op'], () => opNamed(op, this.method)) : undefined;
  }

  get isNarrowed(): boolean {
    return Boolean(this.method ?? this.op);
  }

  /** "GetStatus calls", "calls that run WorkerHeartbeat". */
  get about(): string {
    return `${this.method ? `${this.method.name} ` : ''}calls${this.op ? ` that run ${this.op}` : ''}`;
  }

  matches(call: { readonly method: Method; readonly ops: ReadonlySet<string> }): boolean {
    if (this.method ? this.method !== call.method : !this.scope(call.method)) return false;
    return this.op === undefined || call.ops.has(this.op);
  }
}

/** Throws for an op that a worker lacks, or that `method` cannot run. */
export function opNamed(name: string, method?: Method): string {
  if (!OPS.has(name)) {
    throw new TfwireError('usage', `a worker has no op "${name}"`, {
      hint: didYouMean(name, OPS.keys()) ?? '`tfwire schema ops` lists the ops',
    });
  }
  if (!method || OP_METHODS.includes(method.name)) return name;
  throw new TfwireError('usage', `${method.name} calls run no ops, so none can run ${name}`, {
    hint: `leave out the method, or give one of ${OP_METHODS.join(', ')}`,
  });
}

/** Takes a bare name in any letter case, or a path such as `/tensorflow.WorkerService/GetStatus`. */
export function methodNamed(text: string): Method {
  const methods = WORKER_SERVICES.flatMap(methodsOf);
  const name = text.split(/[./]/).at(-1)!;
  const found = methods.find((method) => method.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  if (OPS.has(name)) throw new TfwireError('usage', `${name} is an op, not a method`, { hint: 'give it as the op' });
  const names = methods.map((method) => method.name);
  throw new TfwireError('usage', `a worker has no method "${text}"`, {
    hint: didYouMean(name, names) ?? '`tfwire schema EagerService` and `tfwire schema WorkerService` list methods',
  });
}
