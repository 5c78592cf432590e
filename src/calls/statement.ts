// Writes one of TensorFlow's calls as a line of a program: `11:0 = Mul(9:0, 10:0)`, and what it gave.
import type Long from 'long';
import { formatDuration } from '../base/duration.ts';
import { plural } from '../base/text.ts';
import { codec, enumName } from '../schema/codec.ts';
import {
  type AttrValue,
  DataType,
  type EnqueueRequest,
  type EnqueueResponse,
  type Operation,
  type QueueItem,
  type RemoteTensorHandle,
  type TensorProto,
  type TensorShapeProto,
  WorkerHealth,
  WorkerShutdownMode,
} from '../schema/generated/messages.ts';
import { dtypeById } from '../tensor/core/dtype.ts';
import { type CallContext, type Decoded, decodeOrSkip } from './call.ts';

export interface Statement {
  readonly text: string;
  /** Empty when the call gave nothing. */
  readonly result: string;
}

const HEARTBEAT = codec('tensorflow.WorkerHeartbeatRequest');
const HEARTBEAT_RESPONSE = codec('tensorflow.WorkerHeartbeatResponse');

/** These say how a tensor travels, which is the same in every call. */
const ROUTING_ATTRS = ['send_device', 'send_device_incarnation', 'recv_device', 'config_proto', 'executor_type'];
const MAX_TEXT_LENGTH = 40;
const MAX_LIST_ITEMS = 8;

/** The text may hold anything that the messages did, so it must be made printable. */
export function statementOf(call: Decoded, context: CallContext): Statement {
  const plain = plainStatement(call, context);
  const statement = call.request ? plain : { ...plain, text: `${call.method}(?)` };
  if (context.heartbeatResponses.length === 0) return statement;
  const healths = context.heartbeatResponses.flatMap((bytes) => decodeOrSkip(HEARTBEAT_RESPONSE, bytes) ?? []);
  if (healths.length === 0) return statement;
  return { ...statement, result: healths.map(({ healthStatus }) => enumName(WorkerHealth, healthStatus)).join(', ') };
}

function plainStatement({ method, request, response }: Decoded, context: CallContext): Statement {
  const step = (
    fetches: readonly string[],
    inputs: readonly string[],
    tensors: readonly (TensorProto | null)[] = [],
  ) => {
    const heartbeats = context.heartbeats.map(heartbeatText);
    const text = `${assigned(fetches)}${method}(${[...inputs, ...heartbeats].join(', ')})${braced(context.ops)}`;
    return { text, result: tensors.map(tensorText).join(', ') };
  };
  switch (method) {
    case 'Enqueue':
    case 'StreamingEnqueue':
      return queueStatement(request, response, context) ?? { text: `${method}()`, result: '' };
    case 'RunComponentFunction': {
      const queue = request?.operation ? [{ operation: request.operation, item: 'operation' } as QueueItem] : [];
      const reply = response && ({ queueResponse: [response] } as unknown as EnqueueResponse);
      return queueStatement({ queue }, reply, context) ?? { text: `${method}()`, result: '' };
    }
    case 'RecvTensor': {
      const result = response?.isDead ? 'dead' : response?.tensor ? tensorText(response.tensor) : '';
      return { text: `${method}(${request ? sentName(request.rendezvousKey) : ''})`, result };
    }
    case 'RunStep': {
      const inputs = [
        ...(request?.feed.map(({ name }) => name) ?? []),
        ...(request?.target.map((name) => `^${name}`) ?? []),
      ];
      return step(
        request?.fetch ?? [],
        inputs,
        response?.tensor.map(({ tensor }) => tensor),
      );
    }
    case 'RunCallable':
      return step([], request ? [`callable ${request.handle}`, ...request.feed.map(tensorText)] : [], response?.fetch);
    case 'RunGraph': {
      const inputs = request ? [`graph ${request.graphHandle}`, ...request.send.map(({ name }) => sentName(name))] : [];
      return step(
        request?.recvKey.map(sentName) ?? [],
        inputs,
        response?.recv.map(({ tensor }) => tensor),
      );
    }
    default:
      return { text: `${method}(${mainFields(request)})`, result: mainFields(response) };
  }
}

function queueStatement(
  request: Pick<EnqueueRequest, 'queue'> | undefined,
  response: EnqueueResponse | undefined,
  { ops, heartbeats, outputTypes }: CallContext,
): Statement | undefined {
  const replies = response?.queueResponse ?? [];
  if (!request?.queue.length && replies.length === 0) return undefined;
  const queue = request?.queue ?? [];
  const texts: string[] = [];
  const results: string[] = [];

  // Heartbeats are known only where their requests were seen, and a partial list could be matched wrongly.
  const isHeartbeat = ({ operation }: QueueItem) => operation?.name === 'WorkerHeartbeat';
  const sent = heartbeats.length > 0 && queue.filter(isHeartbeat).length === heartbeats.length ? [...heartbeats] : [];
  for (let index = 0, output = 0; index < Math.max(queue.length, replies.length); index++) {
    const item = queue[index];
    const { shape = [], tensor = [] } = replies[index] ?? {};
    const outputs = shape.length || tensor.length;
    for (let at = 0; at < outputs; at++) {
      const dtype = item?.operation ? outputTypes[output++] : undefined;
      results.push(tensor[at] ? tensorText(tensor[at]!) : specText(dtype ?? DataType.DT_INVALID, shape[at]));
    }
    if (!item?.operation) {
      if (item) texts.push(itemText(item));
      continue;
    }

    texts.push(operationText(item.operation, response && outputs, isHeartbeat(item) ? sent.shift() : undefined));
  }
  const inFunctions = ops.filter((op) => !queue.some(({ operation }) => operation?.name === op));
  return { text: texts.join('; ') + braced(inFunctions), result: results.join(', ') };
}

/** `outputs` is undefined when no response says how many there are. */
function operationText(operation: Operation, outputs: number | undefined, heartbeat: Uint8Array | undefined): string {
  const { id, name, attrs, opInputs } = operation;
  const inputs = heartbeat
    ? [heartbeatText(heartbeat)]
    : opInputs.map(({ remoteHandle, tensor }) => (remoteHandle ? handleText(remoteHandle) : tensorText(tensor)));
  const settings: string[] = [];
  for (const key in attrs) {
    const value = key.startsWith('_') || ROUTING_ATTRS.includes(key) ? '' : attrText(attrs[key]!);
    if (value) settings.push(`${key}=${value}`);
  }
  // An op with id -1 returns its outputs, and leaves no handles.
  const handles = digits(id) === '-1' ? [] : outputs === undefined ? [`${id}:*`] : handlesOf(digits(id), outputs);
  return `${assigned(handles)}${name}${settings.length > 0 ? `[${settings.sort().join(', ')}]` : ''}(${inputs.join(', ')})`;
}

function itemText(item: QueueItem): string {
  const { sendTensor, sendPackedHandle, handleToDecref, registerFunction, removeFunction, cleanupFunction } = item;
  if (handleToDecref) return `release ${handleText(handleToDecref)}`;
  if (sendTensor) {
    const { opId, tensors } = sendTensor;
    return `${assigned(handlesOf(`${opId}`, tensors.length))}send ${tensors.map(tensorText).join(', ')}`;
  }
  if (sendPackedHandle) return `${sendPackedHandle.opId}:0 = pack ${plural(sendPackedHandle.handles.length, 'handle')}`;
  if (registerFunction) return `register ${registerFunction.functionDef?.signature?.name ?? 'a function'}`;
  if (removeFunction) return `remove ${removeFunction.functionName}`;
  if (cleanupFunction) return `clean up step ${cleanupFunction.stepId}`;
  return item.syncRemoteExecutorForStream ? 'sync' : 'an empty item';
}

/** Empty for a dtype or a shape, which the result shows, and for false and other empty values. */
function attrText(attr: AttrValue): string {
  if (attr.type) return '';
  const { value, s, i, f, b, func, list, tensor } = attr;
  if (value === 'i') return `${i}`;
  if (value === 'f') return `${Number(f.toPrecision(7))}`;
  if (value === 's') return s.length > 0 ? quoted(Buffer.from(s.subarray(0, 4 * MAX_TEXT_LENGTH)).toString()) : '';
  if (value === 'b') return b ? 'true' : '';
  if (tensor) return tensorText(tensor);
  if (!list?.i.length) return func?.name ?? '';
  return `[${list.i.slice(0, MAX_LIST_ITEMS).join(',')}${list.i.length > MAX_LIST_ITEMS ? ',...' : ''}]`;
}

function heartbeatText(bytes: Uint8Array): string {
  const request = decodeOrSkip(HEARTBEAT, bytes);
  if (!request) return 'not a heartbeat request';
  const { shutdownMode, watchdogConfig, exitCode } = request;
  const timeoutMs = watchdogConfig?.timeoutMs.toNumber();
  const settings = [
    shutdownMode !== WorkerShutdownMode.DEFAULT && enumName(WorkerShutdownMode, shutdownMode),
    timeoutMs !== undefined && `watchdog ${timeoutMs < 0 ? 'off' : formatDuration(timeoutMs)}`,
    exitCode && `exit code ${exitCode.exitCode}`,
  ];
  return settings.filter(Boolean).join(', ') || 'ping';
}

/** The few fields that say what any other request or response is about. */
function mainFields(message: object | undefined): string {
  const fields: Record<string, unknown> = { ...message };
  const named = {
    contextId: 'context',
    sessionHandle: 'session',
    graphHandle: 'graph',
    handle: 'callable',
    stepId: 'step',
  };
  const parts = Object.entries(named).flatMap(([key, noun]) => (fields[key] ? [`${noun} ${fields[key]}`] : []));
  const {
    graphDef,
    deviceAttributes = [],
    localDevice = [],
    remoteDevice = [],
  } = fields as Record<string, unknown[]> & {
    graphDef?: { node: unknown[] };
  };
  const devices = deviceAttributes.length + localDevice.length + remoteDevice.length;
  if (graphDef) parts.push(plural(graphDef.node.length, 'node'));
  if (devices > 0) parts.push(plural(devices, 'device'));
  return parts.join(', ');
}

function handlesOf(id: string, count: number): string[] {
  if (count === 1) return [`${id}:0`];
  return count > 3 ? [`${id}:0-${count - 1}`] : Array.from({ length: count }, (_, output) => `${id}:${output}`);
}

/** Long's own toString is slow even for a small number. */
function digits(value: Long): string {
  return value.high === 0 ? `${value.low >>> 0}` : `${value}`;
}

function handleText({ opId, outputNum }: RemoteTensorHandle): string {
  return `${digits(opId)}:${outputNum}`;
}

function tensorText(tensor: TensorProto | null): string {
  return tensor ? specText(tensor.dtype, tensor.tensorShape) : 'nothing';
}

function specText(dtype: number, shape: TensorShapeProto | null | undefined): string {
  return `${dtypeById(dtype)?.name ?? ''}[${shape?.dim.map(({ size }) => digits(size)).join(',') ?? ''}]`;
}

/** The tensor's name in a rendezvous key. */
function sentName(key: string): string {
  return quoted(key.split(';')[3] ?? key);
}

function quoted(text: string): string {
  return `"${text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text}"`;
}

function assigned(names: readonly string[]): string {
  return names.length > 0 ? `${names.join(', ')} = ` : '';
}

function braced(ops: readonly string[]): string {
  return ops.length > 0 ? ` {${ops.join(', ')}}` : '';
}
