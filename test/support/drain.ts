import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { faultMessage, inject } from '../../src/client/control/changes.ts';
import { withSimulators } from '../../src/client/control/simulator.ts';
import { drainItems } from '../../src/client/drain/items.ts';
import { describeOutfeed, endOutfeed, pushItem } from '../../src/client/outfeed.ts';
import { listSessions, withSession } from '../../src/client/session.ts';
import { WorkerClient } from '../../src/client/worker.ts';
import { parseAddress } from '../../src/rpc/address.ts';
import { startCluster } from '../../src/sim/cluster.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from './cli.ts';

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
export const seqs = (text) => jsonLines(text).map(({ seq }) => seq);

/**
 * Workers in this process, on real loopback ports. `flags` are the SIM flags, and `scenario` among them is its text.
 * Only `run`, `sh`, `drain` and `startDrain` start the command: the rest use the client directly, which costs far less.
 */
export async function workersHere({ scenario, ...flags } = {}) {
  const cwd = tempDir();
  if (scenario) writeFileSync(join(cwd, 'scenario.txtpb'), scenario);
  const cluster = await startCluster({ ...flags, scenario: scenario && join(cwd, 'scenario.txtpb') });
  const opened = [];
  const connect = (timeoutMs = 20_000, addresses = cluster.addresses) => {
    const fresh = addresses.map((address, index) => new WorkerClient(index, parseAddress(address), { timeoutMs }));
    opened.push(...fresh);
    return fresh;
  };
  onTestFinished(() => {
    for (const worker of opened) worker.close();
    return cluster.close();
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
    workers,
    connect,
    cwd,
    target,
    options,
    run: (...args) => tfwire(args, options),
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
    inject: (name, { worker, ...settings } = {}) =>
      withSimulators({ chosen: worker === undefined ? workers : [workers[worker]], all: workers }, (simulators) =>
        inject(simulators, faultMessage(name, settings)),
      ),
  };
}

/** Workers of one core, unless `flags` say otherwise, whose item k is full of k. */
export function counting(outfeed, steps, flags = {}) {
  return workersHere({ cores: 1, outfeed, ...(outfeed !== 'none' && { steps, fill: 'step' }), ...flags });
}
