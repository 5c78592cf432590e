import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { controlsOf } from '../../src/api/cluster.ts';
import { EXIT_STATUS } from '../../src/cli/exit.ts';
import { drainItems } from '../../src/client/drain/items.ts';
import { Heart, PING } from '../../src/client/heartbeat.ts';
import { describeOutfeed, endOutfeed, pushItem } from '../../src/client/outfeed.ts';
import { listSessions, newSessionHandle, Session, withSession } from '../../src/client/session.ts';
import { WorkerClient } from '../../src/client/worker.ts';
import { parseAddress } from '../../src/rpc/address.ts';
import { codec } from '../../src/schema/codec.ts';
import { startCluster } from '../../src/sim/cluster.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { cleanups } from './cleanups.ts';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from './cli.ts';

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
export const seqs = (text) => jsonLines(text).map(({ seq }) => seq);

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');

/** The status with which a command would end, had it done this. */
export const exitOf = (work) =>
  work.then(
    () => 0,
    (error) => EXIT_STATUS[error.kind] ?? Promise.reject(error),
  );

const closers = [];
cleanups.add(() => Promise.all(closers.splice(0).map((close) => close())));

/**
 * Workers in this process, on real loopback ports. `flags` are the SIM flags, and `scenario` among them is a name or
 * the text of one. Only `run`, `sh`, `drain` and `startDrain` start the command: the rest use the client directly, which
 * costs far less. `sim` is what the import's `startCluster` gives.
 */
export async function workersHere({ scenario, ...flags } = {}) {
  const cwd = tempDir();
  const file = /[{:]/.test(scenario) ? join(cwd, 'scenario.txtpb') : undefined;
  if (file) writeFileSync(file, scenario);
  const cluster = await startCluster({ ...flags, scenario: file ?? scenario });
  const sim = await controlsOf(cluster);
  const opened = [];
  const connect = (timeoutMs = 50_000, addresses = cluster.addresses) => {
    const fresh = addresses.map((address, index) => new WorkerClient(index, parseAddress(address), { timeoutMs }));
    opened.push(...fresh);
    return fresh;
  };
  closers.push(() => {
    for (const worker of opened) worker.close();
    return sim.stop();
  });
  const workers = connect();
  const target = cluster.addresses.join();
  const options = { env: { TFWIRE_TARGET: target }, cwd };
  const startDrain = (...args) =>
    startTfwire(['outfeed', 'drain', ...(args.includes('--format') ? [] : ['--format', 'json']), ...args], options);
  const items = async ({ timeoutMs, ...request } = {}) => {
    const all = [];
    for await (const item of drainItems(connect(timeoutMs), request)) all.push(item);
    return all;
  };
  return {
    cluster,
    sim,
    workers,
    connect,
    cwd,
    target,
    options,
    run: (line) => tfwire(typeof line === 'string' ? line.split(' ') : line, options),
    sh: (script) => shell(script, options),
    startDrain,
    drain: (...args) => startDrain(...args).done,
    items,
    /** The seqs that the next drain gets. */
    rest: async (request) => (await items(request)).map(({ seq }) => seq),
    cores: async (worker = 0) =>
      (await describeOutfeed(workers[worker])).map((core) => ({
        ...core,
        produced: core.produced.toNumber(),
        delivered: core.delivered.toNumber(),
        leased: core.leased,
      })),
    /** Each of `values` is an item: the text of a tensor, or a list of such for a tuple. */
    push: (values, { worker = 0, device = 0 } = {}) =>
      withSession(workers[worker], undefined, async (session) => {
        for (const item of values)
          await pushItem(
            session,
            device,
            [item].flat().map((text) => parseTensorValues(text)),
          );
      }),
    end: ({ worker = 0, device = 0 } = {}) => endOutfeed(workers[worker], [device]),
    sessions: async (worker = 0) => (await listSessions(workers[worker])).map(({ handle }) => handle),
    inject: sim.inject,
    /** Opens a session on every worker, and gives its handle. */
    async openSession(sessionHandle = newSessionHandle(), isolateSessionState = true) {
      await Promise.all(workers.map((worker) => Session.open(worker, { sessionHandle, isolateSessionState })));
      return sessionHandle;
    },
    /** Sends one heartbeat, over a new connection as a command would. */
    async beat(worker, { request, session, timeoutMs } = {}) {
      const heart = new Heart(connect(timeoutMs)[worker], session);
      return heart.beat(request ? REQUEST.encode(request) : PING).finally(() => heart.release());
    },
  };
}

/** Workers of one core, unless `flags` say otherwise, whose item k is full of k. */
export function counting(outfeed, steps, flags = {}) {
  return workersHere({ cores: 1, outfeed, ...(outfeed !== 'none' && { steps, fill: 'step' }), ...flags });
}
