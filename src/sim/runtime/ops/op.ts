import type { CallContext } from '../../../rpc/services.ts';
import type { Init } from '../../../schema/codec.ts';
import type { AttrValue } from '../../../schema/generated/messages.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import type { Hardware } from '../../worker/hardware.ts';
import type { CompiledGraph } from '../graph/compile.ts';
import type { FunctionLibrary, GraphFunction } from '../graph/functions.ts';
import type { RequestControl } from '../graph/request-control.ts';
import type { Device } from '../state/devices.ts';
import type { Allowance } from '../state/memory.ts';
import type { LoopPosition, RendezvousKey } from '../state/rendezvous-key.ts';
import type { Resources } from '../state/resources.ts';
import type { WorkerSession } from '../state/session.ts';
import type { Variables } from '../state/variables.ts';
import type { Replica } from '../tpu/replica.ts';
import type { Attr } from './attrs.ts';

/** What stands for a tensor on a branch that was not taken. A node with such an input does not run. */
export const DEAD: Tensor = { dtype: dtypeByName('float32'), shape: [0], data: new Uint8Array(), ends: undefined };

/** A promise only when the op really has to wait. */
export type Outputs = readonly Tensor[] | Promise<readonly Tensor[]>;

/** Variables as ops see them. A replica has its own implementation, which holds its copies. */
export type VariableAccess = Pick<Variables, 'get' | 'set' | 'delete' | 'anonymousName'>;

/** What an op keeps from one run of a node to the next, such as its place in a random sequence. */
export class KernelState {
  private value: unknown;

  /** Calls `create` on the first run only. */
  get<T>(create: () => T): T {
    this.value ??= create();
    return this.value as T;
  }
}

/** What a running op can reach. */
export interface Environment {
  readonly hardware: Hardware;
  readonly cores: number;
  /** The cluster's seed, which random ops follow. */
  readonly seed: number;
  /** The directory below which ops may touch files, as it was given. Undefined forbids all files. */
  readonly storage: string | undefined;
  readonly variables: VariableAccess;
  readonly resources: Resources;
  readonly allowance: Allowance;
  /** Aborted when the op should stop waiting. */
  readonly signal: AbortSignal;
  readonly call: CallContext;
  readonly session: WorkerSession;
  readonly control: RequestControl;
  readonly library: FunctionLibrary;
  /** Undefined outside a replicated computation. */
  readonly replica: Replica | undefined;
  /** The nodes whose function calls led here. With a node's name, it identifies that node in every replica. */
  readonly callPath: string;
  send(key: RendezvousKey, tensor: Tensor): void;
  receive(key: RendezvousKey): Tensor | Promise<Tensor>;
  /** A promise while too much of what this step has sent is yet to be received. */
  roomToSend(): Promise<void> | undefined;
  callFunction(fn: GraphFunction, inputs: readonly Tensor[], site: CallSite): Outputs;
  /** Nodes that ask for no device run on `usual`. */
  run(graph: CompiledGraph, feeds: readonly Tensor[], usual: Device): Outputs;
  /** Runs one op of the table on any device of the cluster. */
  runOp(name: string, inputs: readonly Tensor[], attrs: Record<string, Init<AttrValue>>, device: Device): Outputs;
  asReplica(replica: Replica): Environment;
}

/** The node that calls a function, whose device serves for the function's nodes that ask for none. */
export type CallSite = Pick<Invocation<unknown>, 'device' | 'node'>;

/** The inputs have the number and dtypes that the op declares. */
export interface Invocation<Attrs> {
  readonly inputs: readonly Tensor[];
  readonly attrs: Attrs;
  readonly device: Device;
  /** The graph node's name, or the op's when it runs by itself. */
  readonly node: string;
  /** Each node of a session's graph has its own. Eager ops with the same name, device and attrs share one. */
  readonly state: KernelState;
  /** Undefined when the op runs by itself. */
  readonly loop: LoopPosition | undefined;
  readonly env: Environment;
}

/** An input or output. */
export interface Arg {
  readonly name: string;
  /** A dtype's name, the attr that gives the dtype or list of dtypes, `N*T` for N tensors of dtype T, `Ref(T)` or `any`. */
  readonly type: string;
  /**
   * A reference to a v1 variable, which travels as a resource handle. Where a graph leads one to an input that is no
   * reference, or fetches it, the runner reads the variable.
   */
  readonly isRef?: boolean | undefined;
  readonly dtype?: DType | undefined;
  readonly typeAttr?: string | undefined;
  readonly countAttr?: string | undefined;
}

export interface NamedAttr extends Attr<unknown> {
  readonly name: string;
}

/**
 * How the graph runner treats an op of v1 control flow. `enter`, `next` and `exit` lead into a loop, its next iteration
 * and out. `merge` runs on its first live input, and `transfer` runs even when an input is dead.
 */
export type ControlFlowRole = 'enter' | 'next' | 'exit' | 'merge' | 'transfer';

interface Traits {
  /** One line. */
  readonly summary: string;
  /** It reads or changes more than its inputs, so a function runs it even when nothing uses its outputs. */
  readonly stateful?: boolean;
  /**
   * `tpu`: on a TPU device only. `resource`: where its first resource or reference is.
   * `here`: on this worker, whatever its device.
   */
  readonly runs?: 'tpu' | 'resource' | 'here';
  readonly flow?: ControlFlowRole;
  /** When the op's task is down, a master fails the step instead of waiting for the task. */
  readonly failsFast?: boolean;
}

export type AttrValues = Readonly<Record<string, unknown>>;

export interface Op extends Traits {
  readonly inputs: readonly Arg[];
  readonly outputs: readonly Arg[];
  /** Those that start with `_` are no part of TensorFlow's definition of the op. */
  readonly attrs: readonly NamedAttr[];
  run(invocation: Invocation<AttrValues>): Outputs;
}

interface Definition<Attrs> extends Traits {
  /** The `type` of each Arg, by name. */
  readonly inputs?: Readonly<Record<string, string>>;
  readonly outputs?: Readonly<Record<string, string>>;
  readonly attrs?: { readonly [Name in keyof Attrs]: Attr<Attrs[Name]> };
  run(invocation: Invocation<Attrs>): Outputs;
}

/** One entry of the op table. */
export function defineOp<Attrs>({ inputs = {}, outputs = {}, attrs, run, ...traits }: Definition<Attrs>): Op {
  const declared = (attrs ?? {}) as Record<string, Attr<unknown>>;
  const toArg = ([name, type]: [string, string]): Arg => {
    const referenced = /^Ref\((.*)\)$/.exec(type)?.[1];
    const [last = '', countAttr] = (referenced ?? type).split('*').reverse();
    const dtype = last in declared ? { typeAttr: last } : { dtype: last === 'any' ? undefined : dtypeByName(last) };
    return { name, type, isRef: referenced !== undefined, countAttr, ...dtype };
  };
  return {
    ...traits,
    inputs: Object.entries(inputs).map(toArg),
    outputs: Object.entries(outputs).map(toArg),
    attrs: Object.entries(declared).map(([name, each]) => ({ name, ...each })),
    run: run as Op['run'],
  };
}

/** The op of a node that the runtime adds to a graph. Its inputs may have any dtypes. */
export function untypedOp(inputCount: number, outputCount: number, { flow, run }: Pick<Op, 'flow' | 'run'>): Op {
  const list = (name: string, length: number) => Array.from({ length }, (): Arg => ({ name, type: 'any' }));
  return {
    summary: '',
    runs: 'here',
    inputs: list('inputs', inputCount),
    outputs: list('outputs', outputCount),
    attrs: [],
    run,
    ...(flow && { flow }),
  };
}
