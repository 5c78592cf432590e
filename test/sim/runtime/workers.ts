import Long from 'long';
import { onTestFinished } from 'vitest';
import { Cluster, loadSetup } from '../../../src/sim/cluster.ts';
import { until } from '../../support/until.ts';
import { connect } from './caller.ts';
import { floats, numbersOf, op } from './messages.ts';

/** Time passes only in `advance`. */
function manualClock() {
  const timers = new Set();
  let nowMs = 1_700_000_000_000;
  return {
    now: () => nowMs,
    after(delayMs, action) {
      const timer = { at: nowMs + delayMs, action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(ms) {
      nowMs += ms;
      for (const timer of timers) if (timer.at <= nowMs && timers.delete(timer)) timer.action();
    },
  };
}

/** Workers of two cores with empty outfeeds, on real loopback ports, until the test ends. */
export async function startWorkers(count = 1) {
  const clock = manualClock();
  const notices = [];
  let devices = 0;
  // High enough to be negative as an int64.
  const newIncarnation = () => new Long(1, -++devices, true);
  const setup = await loadSetup({ workers: count, cores: 2, outfeed: 'none' });
  const cluster = await Cluster.start(setup, { clock, newIncarnation, notice: (message) => notices.push(message) });
  onTestFinished(() => cluster.close());
  const workers = await Promise.all(cluster.addresses.map(reach));
  const restart = async (index) => {
    await cluster.workers[index].restart(0);
    return reach(cluster.addresses[index]);
  };
  return { workers, worker: workers[0], clock, cluster, notices, restart };
}

/** A new connection, with the worker's devices. */
export async function reach(address) {
  const connection = connect(address);
  onTestFinished(connection.close);
  const { deviceAttributes: devices } = await connection.call('GetStatus');
  return { ...connection, address, devices, incarnation: devices[0].incarnation };
}

export async function openContext(worker, request = {}) {
  const contextId = request.contextId ?? 1;
  await worker.call('CreateContext', { ...request, contextId });
  const enqueue = async (queue, options) => (await worker.call('Enqueue', { contextId, queue }, options)).queueResponse;
  return {
    enqueue,
    run: (...queue) => enqueue(queue),
    /** The numbers in each output of the last item, which has the id -1. */
    values: async (...queue) => (await enqueue(queue)).at(-1).tensor.map(numbersOf),
    fetch: async (input) => numbersOf((await enqueue([op(-1, 'Identity', [input])]))[0].tensor[0]),
    handles: async () => (await worker.call('ListHandles', { contextId })).handles,
    /** Resolves once the op has started to wait. */
    waitingOp: (opId) =>
      until(() => enqueue([op(-1, 'Identity', [{ opId }])]).catch(({ message }) => message.includes('not finished'))),
  };
}

/** One worker with the context 1. */
export async function startContext(request) {
  const started = await startWorkers();
  return { ...started, context: await openContext(started.worker, request) };
}

/** A v1.Session. `run` feeds the number `x` to the node of that name, and gives the first number of each fetch. */
export async function openSession(master, node, config, functions = []) {
  const request = { graphDef: { node, library: { function: functions } }, config, target: `grpc://${master.address}` };
  const { sessionHandle } = await master.call('CreateSession', request);
  const call = (method, fields) => master.call(method, { sessionHandle, ...fields });
  const run = async ({ x, ...rest }) => {
    const shape = node.find(({ name }) => name === 'x')?.attr.shape ? [1] : [];
    const feed = x === undefined ? [] : [{ name: 'x:0', tensor: floats([x], shape) }];
    return (await call('RunStep', { feed, ...rest })).tensor.map(({ tensor }) => numbersOf(tensor)[0]);
  };
  return { call, run };
}
