import type Long from 'long';
import { BoundedMap } from '../base/bounded-map.ts';
import { TfwireError } from '../base/error.ts';
import {
  type CallableOptions,
  DataType,
  type FunctionDef,
  type GraphDef,
  type NodeDef,
  type Operation,
  type QueueItem,
  type TensorProto,
} from '../schema/generated/messages.ts';
import { elementCount, stringsOf } from '../tensor/core/tensor.ts';
import { fromTensorProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import type { CallContext, Decoded } from './call.ts';
import { outputType } from './output-types.ts';

/** How many functions, graphs, callables and string handles are remembered, of each, and how many sessions. */
const MAX_REMEMBERED = 16_384;
const MAX_SESSIONS = 256;
/** A heartbeat message is a few bytes, or a worker's log. */
const MAX_HEARTBEAT_BYTES = 4096;

/** Ops whose output is their input. TensorFlow wraps a Python literal in the second. */
const COPIES = ['Identity', '_EagerConst'];

/** A node, without the attrs that make a graph large. */
interface Node {
  readonly op: string;
  readonly inputs: readonly string[];
  readonly functions: readonly string[];
  readonly constant: Uint8Array | undefined;
}

/** The distinct ops of some nodes, and the functions that their attrs name. */
interface Body {
  readonly ops: readonly string[];
  readonly functions: readonly string[];
}

/** What one set of feeds, fetches and targets runs. */
interface Step extends Body {
  readonly heartbeatNodes: readonly string[];
}

interface Session {
  readonly nodes: Map<string, Node>;
  readonly steps: BoundedMap<string, Step>;
}

type StepRequest = Pick<CallableOptions, 'feed' | 'fetch' | 'target'>;
type Findings = { -readonly [Key in keyof CallContext]: CallContext[Key][number][] };

/**
 * Follows a conversation, since a call often names what an earlier one sent: a function, a graph, or the handle of a
 * heartbeat request. It must be given every call, each after those that it depends on.
 */
export class History {
  // Each key begins with the worker.
  private readonly functions = new BoundedMap<string, Body & { outputTypes: number[] }>(MAX_REMEMBERED);
  private readonly graphs = new BoundedMap<string, Body>(MAX_REMEMBERED);
  private readonly callables = new BoundedMap<string, StepRequest>(MAX_REMEMBERED);
  private readonly sessions = new BoundedMap<string, Session>(MAX_SESSIONS);
  private readonly strings = new BoundedMap<string, Uint8Array>(MAX_REMEMBERED);
  /** The handles of heartbeat responses, and the names under which they are being sent. */
  private readonly answers = new BoundedMap<string, true>(MAX_REMEMBERED);
  private worker = '';
  private found: Findings = nothing();

  follow(worker: number | undefined, call: Decoded | undefined): CallContext {
    this.worker = `${worker}`;
    this.found = nothing();
    if (call) this.followCall(call);
    return this.found;
  }

  private followCall({ method, request, response }: Decoded): void {
    if (!request) return;
    const { worker } = this;
    switch (method) {
      case 'Enqueue':
      case 'StreamingEnqueue':
        for (const [index, item] of request.queue.entries()) {
          const reply = response?.queueResponse[index];
          this.followItem(request.contextId, item, reply?.shape.length || reply?.tensor.length || 0, reply?.tensor);
        }
        break;
      case 'RunComponentFunction':
        if (request.operation) this.followOperation(request.contextId, request.operation, response?.shape.length ?? 0);
        break;
      case 'RecvTensor':
        if (this.answers.delete(`${worker} ${request.rendezvousKey.split(';')[3]}`)) this.addAnswer(response?.tensor);
        break;
      case 'RegisterGraph':
        if (!request.graphDef || !response) break;
        for (const each of request.graphDef.library?.function ?? []) this.addFunction(each);
        this.graphs.set(
          `${worker} ${request.sessionHandle} ${response.graphHandle}`,
          bodyOf(request.graphDef.node.map(nodeOf)),
        );
        break;
      case 'RunGraph':
        this.run(this.graphs.get(`${worker} ${request.sessionHandle} ${request.graphHandle}`));
        break;
      case 'CreateSession':
        if (response) this.extend(response.sessionHandle, request.graphDef);
        break;
      case 'ExtendSession':
        if (response) this.extend(request.sessionHandle, request.graphDef);
        break;
      case 'CloseSession':
        this.sessions.delete(`${worker} ${request.sessionHandle}`);
        break;
      case 'MakeCallable':
        if (!request.options || !response) break;
        this.callables.set(`${worker} ${request.sessionHandle} ${response.handle}`, request.options);
        break;
      case 'RunStep': {
        const step = { feed: request.feed.map(({ name }) => name), fetch: request.fetch, target: request.target };
        const fetched = request.fetch.map((name) => response?.tensor.find((each) => each.name === name)?.tensor);
        const fed = request.feed.map(({ tensor }) => tensor);
        this.runStep(request.sessionHandle, step, fed, fetched);
        break;
      }
      case 'RunCallable': {
        const step = this.callables.get(`${worker} ${request.sessionHandle} ${request.handle}`);
        if (step) this.runStep(request.sessionHandle, step, request.feed, response?.fetch ?? []);
      }
    }
  }

  private followItem(context: Long, item: QueueItem, outputs: number, results: TensorProto[] | undefined): void {
    const { operation, sendTensor, registerFunction } = item;
    if (operation) {
      this.followOperation(context, operation, outputs);
      if (operation.name === 'WorkerHeartbeat') this.addAnswer(results?.[0]);
    } else if (sendTensor) {
      for (const [output, tensor] of sendTensor.tensors.entries()) {
        const text = onlyString(tensor, MAX_HEARTBEAT_BYTES);
        if (text) this.strings.set(this.handleKey(context, sendTensor.opId, output), text);
      }
    } else if (registerFunction) {
      for (const each of registerFunction.library?.function ?? []) this.addFunction(each);
      if (registerFunction.functionDef) this.addFunction(registerFunction.functionDef);
    }
  }

  private followOperation(context: Long, operation: Operation, outputs: number): void {
    const { name, id, opInputs, attrs } = operation;
    const called = this.functions.size > 0 ? this.functions.get(`${this.worker} ${name}`) : undefined;
    const functions = functionsIn(attrs);
    if (called || functions.length > 0 || this.found.ops.length > 0) this.run({ ops: [name], functions });
    else this.found.ops.push(name);
    for (let output = 0; output < outputs; output++) {
      this.found.outputTypes.push(called?.outputTypes[output] ?? outputType(operation, output));
    }
    const isCopy = COPIES.includes(name);
    if (!isCopy && name !== 'WorkerHeartbeat' && name !== '_Send') return;
    const [input] = opInputs;
    const source =
      input?.remoteHandle && this.handleKey(context, input.remoteHandle.opId, input.remoteHandle.outputNum);
    const text = source ? this.strings.get(source) : onlyString(input?.tensor, MAX_HEARTBEAT_BYTES);
    const result = this.handleKey(context, id, 0);
    if (name === 'WorkerHeartbeat') {
      if (text) this.found.heartbeats.push(text);
      this.answers.set(result, true);
    } else if (source && this.answers.has(source)) {
      this.answers.set(isCopy ? result : `${this.worker} ${Buffer.from(attrs.tensor_name?.s ?? [])}`, true);
    } else if (isCopy && text) this.strings.set(result, text);
  }

  private handleKey(context: Long, opId: Long, output: number): string {
    return `${this.worker} ${context.high} ${context.low} ${opId.high} ${opId.low}:${output}`;
  }

  private addAnswer(tensor: TensorProto | null | undefined): void {
    const answer = onlyString(tensor, Number.POSITIVE_INFINITY);
    if (answer) this.found.heartbeatResponses.push(answer);
  }

  private addFunction({ signature, nodeDef }: FunctionDef): void {
    const outputTypes = signature?.outputArg.map(({ type }) => type) ?? [];
    this.functions.set(`${this.worker} ${signature?.name}`, { ...bodyOf(nodeDef.map(nodeOf)), outputTypes });
  }

  private extend(handle: string, graph: GraphDef | null): void {
    const key = `${this.worker} ${handle}`;
    const nodes = this.sessions.get(key)?.nodes ?? new Map<string, Node>();
    for (const node of graph?.node ?? []) nodes.set(node.name, nodeOf(node));
    for (const each of graph?.library?.function ?? []) this.addFunction(each);
    this.sessions.set(key, { nodes, steps: new BoundedMap(MAX_SESSIONS) });
  }

  private runStep(
    handle: string,
    request: StepRequest,
    fed: readonly (TensorProto | null)[],
    fetched: readonly (TensorProto | null | undefined)[],
  ): void {
    const session = this.sessions.get(`${this.worker} ${handle}`);
    if (!session) return;
    const { feed, fetch, target } = request;
    const key = [feed, fetch, target].join(';');
    const step = session.steps.get(key) ?? prune(session.nodes, request);
    session.steps.set(key, step);
    this.run(step);
    for (const name of step.heartbeatNodes) {
      const source = nodeName(session.nodes.get(name)!.inputs[0] ?? '');
      const sent = onlyString(fed[feed.map(nodeName).indexOf(source)], MAX_HEARTBEAT_BYTES);
      const heartbeat = sent ?? session.nodes.get(source)?.constant;
      if (heartbeat) this.found.heartbeats.push(heartbeat);
      this.addAnswer(fetched[fetch.map(nodeName).indexOf(name)]);
    }
  }

  /** Adds the ops of `body`, and of every function that it reaches. An op's name may be that of a function. */
  private run(body: Body | undefined): void {
    if (!body) return;
    const ops = new Set(this.found.ops);
    const bodies = new Set([body]);
    for (const each of bodies) {
      for (const op of each.ops) ops.add(op);
      for (const name of this.functions.size > 0 ? [...each.ops, ...each.functions] : []) {
        const called = this.functions.get(`${this.worker} ${name}`);
        if (called) bodies.add(called);
      }
    }
    this.found.ops = [...ops];
  }
}

function nothing(): Findings {
  return { ops: [], heartbeats: [], heartbeatResponses: [], outputTypes: [] };
}

function nodeOf({ op, input, attr }: NodeDef): Node {
  const constant = op === 'Const' ? onlyString(attr.value?.tensor, MAX_HEARTBEAT_BYTES) : undefined;
  return { op, inputs: input, functions: functionsIn(attr), constant };
}

function functionsIn(attrs: NodeDef['attr']): string[] {
  const names: string[] = [];
  for (const { func, list } of Object.values(attrs)) {
    if (func) names.push(func.name);
    for (const each of list?.func ?? []) names.push(each.name);
  }
  return names;
}

function bodyOf(nodes: readonly Node[]): Body {
  return {
    ops: [...new Set(nodes.map(({ op }) => op))],
    functions: [...new Set(nodes.flatMap(({ functions }) => functions))],
  };
}

/** `^node`, `node` and `node:1` all name `node`. */
function nodeName(tensor: string): string {
  return tensor.replace(/^\^|:\d+$/g, '');
}

/** The nodes that the fetches and targets depend on. A tensor that is fed needs none. */
function prune(nodes: ReadonlyMap<string, Node>, { feed, fetch, target }: StepRequest): Step {
  const withOutput = (tensor: string) => (/^\^|:\d+$/.test(tensor) ? tensor : `${tensor}:0`);
  const fed = new Set(feed.map(withOutput));
  const sources = (tensors: readonly string[]) => tensors.filter((each) => !fed.has(withOutput(each))).map(nodeName);
  const needed = new Set([...sources(fetch), ...target.map(nodeName)]);
  for (const name of needed) for (const source of sources(nodes.get(name)?.inputs ?? [])) needed.add(source);
  const heartbeatNodes = [...needed].filter((name) => nodes.get(name)?.op === 'WorkerHeartbeat');
  return { ...bodyOf([...needed].reverse().flatMap((name) => nodes.get(name) ?? [])), heartbeatNodes };
}

/** A copy of the one element of a string tensor. Undefined for any other tensor, and for one that is not valid. */
function onlyString(proto: TensorProto | null | undefined, maxBytes: number): Uint8Array | undefined {
  if (proto?.dtype !== DataType.DT_STRING || proto.tensorContent.length > maxBytes) return undefined;
  try {
    const tensor = fromTensorProto(proto);
    const [text] = elementCount(tensor.shape) === 1 ? stringsOf(tensor) : [];
    return text && text.length <= maxBytes ? Buffer.from(text) : undefined;
  } catch (error) {
    if (error instanceof TfwireError) return undefined;
    throw error;
  }
}
