// Which of a recording's calls a replay sends, and to whom.
import { type CallContext, type Decoded, workerMethod } from '../../calls/call.ts';
import type { CapturedCall } from '../../calls/pairing.ts';
import { isLoopback, parseAddress } from '../../rpc/address.ts';
import { LEASE_ATTR } from '../../rpc/identity.ts';
import type { ServerDef } from '../../schema/generated/messages.ts';

export interface RecordedCall {
  readonly call: CapturedCall;
  readonly decoded: Decoded | undefined;
  readonly context: CallContext;
}

/** Of tfwire's own calls, those that change a worker or tell its incarnation. Stopping it is left to its owner. */
const OWN_METHODS = ['Identify', 'ReserveOpId', 'EndOutfeed', 'Inject', 'ResetWorkers'];

export class ReplayScript {
  /** What clients sent to workers. */
  readonly calls: RecordedCall[] = [];
  /** What workers sent to a client's own server, with its answers. */
  readonly callbacks: RecordedCall[] = [];
  /** Calls that cannot be sent again: a drain's reads, and those whose request or method is not known. */
  readonly leftOut = { drains: 0, incomplete: 0 };
  readonly workers = new Set<number>();
  /** The most TPU cores that a worker reported. */
  cores = 0;
  private readonly workerByAddress = new Map<string, number>();
  private readonly workerByTask = new Map<string, number>();
  private readonly masters = new Set<number>();

  constructor(recorded: readonly RecordedCall[]) {
    for (const each of recorded) this.learnCluster(each);
    const connectionOf = ({ call }: RecordedCall) => (call.client ? `${call.client} ${call.server}` : call.stream);
    const fromWorkers = new Set(recorded.filter((each) => this.isFromWorker(each)).map(connectionOf));

    for (const each of recorded) {
      const { worker, isOutgoing, service, method, request, status } = each.call;
      if (isOutgoing || !this.workers.has(worker ?? 0)) this.callbacks.push(each);
      else if (isLeased(each)) this.leftOut.drains++;
      else if (fromWorkers.has(connectionOf(each)) || (service.startsWith('tfwire.') && !OWN_METHODS.includes(method)))
        continue;
      // A worker refuses a method that it lacks without reading the request.
      else if (request?.bytes ? method : status === 'UNIMPLEMENTED' && !workerMethod(each.call)) this.calls.push(each);
      else if (request) this.leftOut.incomplete++;
    }
  }

  /** The recorded worker that a cluster's definition means by `address`. */
  workerAt(address: string): number | undefined {
    return this.workerByAddress.get(addressKey(address));
  }

  private learnCluster({ call, decoded }: RecordedCall): void {
    const { worker = 0, server, service, method, stream } = call;
    // In a capture, a client's own server is the one that is asked for nothing but tensors.
    const isWorker = stream.worker !== undefined || (/^(tensorflow|tfwire)\./.test(service) && method !== 'RecvTensor');
    if (!isWorker || call.isOutgoing) return;
    this.workers.add(worker);
    if (server) this.workerByAddress.set(addressKey(server), worker);
    if (service === 'tensorflow.MasterService') this.masters.add(worker);
    if (decoded?.method === 'CreateSession' && decoded.request?.target) {
      const { target, config } = decoded.request;
      this.workerByAddress.set(addressKey(target), worker);
      for (const { name, tasks } of config?.clusterDef?.job ?? []) {
        for (const [index, address] of Object.entries(tasks)) {
          if (addressKey(address) === addressKey(target)) this.workerByTask.set(`${name}:${index}`, worker);
        }
      }
    }
    const { serverDef } = (decoded?.request ?? {}) as { serverDef?: ServerDef | null };
    if (serverDef?.jobName) {
      const { jobName, taskIndex, cluster } = serverDef;
      const address = cluster?.job.find(({ name }) => name === jobName)?.tasks[taskIndex];
      if (address) this.workerByAddress.set(addressKey(address), worker);
      this.workerByTask.set(`${jobName}:${taskIndex}`, worker);
    }
    if (decoded?.method === 'GetStatus' || decoded?.method === 'CreateContext') {
      const devices = decoded.response?.deviceAttributes ?? [];
      if (devices[0]) this.workerByTask.set(taskKey(devices[0].name), worker);
      this.cores = Math.max(this.cores, devices.filter(({ deviceType }) => deviceType === 'TPU').length);
    }
  }

  /** Whether another worker made the call. In a replay it will make the call again, and all others on that connection. */
  private isFromWorker({ call, decoded }: RecordedCall): boolean {
    if (decoded?.method === 'RecvTensor') {
      const receiver = this.workerOf(decoded.request?.rendezvousKey.split(';')[2] ?? '');
      return receiver !== undefined && receiver !== call.worker;
    }
    const master = decoded?.method === 'CreateWorkerSession' && this.workerOf(decoded.request?.masterTask ?? '');
    return typeof master === 'number' && this.masters.has(master);
  }

  /** A master that has only made calls was never asked its name, which is then that of its peers but for the index. */
  private workerOf(device: string): number | undefined {
    const task = taskKey(device);
    const [job, index] = task.split(':');
    const isPeer =
      this.masters.has(Number(index)) && [...this.workerByTask.keys()].some((each) => each.startsWith(`${job}:`));
    const isNamed = [...this.workerByTask.values()].includes(Number(index));
    return this.workerByTask.get(task) ?? (isPeer && !isNamed ? Number(index) : undefined);
  }
}

/** Which items a drain asks for depends on how many were ready at that moment. */
function isLeased({ call, decoded }: RecordedCall): boolean {
  if (decoded?.method !== 'StreamingEnqueue' && decoded?.method !== 'Enqueue') return call.method === 'Lease';
  return decoded.request?.queue.some(({ operation }) => operation?.attrs[LEASE_ATTR]) ?? false;
}

function taskKey(device: string): string {
  const [, job = '', index = ''] = /^\/job:([^/]+)\/(?:replica:\d+\/)?task:(\d+)/.exec(device) ?? [];
  return `${job}:${index}`;
}

/** A loopback port goes by several names. */
function addressKey(text: string): string {
  const address = parseAddress(text);
  return address ? `${isLoopback(address) ? 'localhost' : address.host}:${address.port}` : text;
}
