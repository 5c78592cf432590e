import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../sim/runtime/caller.ts';
import { anyCall, createContext } from './differential/calls.ts';
import { startRealServer, startSimulator } from './tensorflow-forms/servers.ts';

const SEED = Number(process.env.TFWIRE_SEED ?? 1);
const SEQUENCES = Number(process.env.TFWIRE_SEQUENCES ?? 60);

let servers = [];
beforeAll(async () => {
  const addresses = await Promise.all([startRealServer(), startSimulator()]);
  servers = addresses.map((address) => ({ address, worker: connect(address) }));
});
afterAll(() => {
  for (const { worker } of servers) worker.close();
});

/** The errors whose opening words the simulator keeps. */
const OPENING = /^\w+: (Unable to find [^.]*|Session handle is not found[^.]*|Graph handle is not found[^.]*)/;

/** A status and, on success, the whole response. Devices differ by design, so only the first one's name counts. */
async function outcomeOf(worker, [method, request]) {
  try {
    const response = (await worker.call(method, request, { timeoutMs: 30_000 })).toJSON();
    return { code: 'OK', ...response, deviceAttributes: response.deviceAttributes?.[0].name };
  } catch ({ code, message }) {
    return Object.defineProperty({ code, opening: OPENING.exec(message)?.[1] }, 'message', { value: message });
  }
}

test(`random calls get the same answers from TensorFlow and the simulator (seed ${SEED})`, async () => {
  const calls = fc.array(anyCall, { minLength: 100, maxLength: 100 });
  const codes = new Map();
  let step = 0;
  for (const [number, sequence] of fc.sample(calls, { seed: SEED, numRuns: SEQUENCES, unbiased: true }).entries()) {
    const opening = (side) => ['CreateContext', createContext({}, side)];
    for (const [index, call] of [opening, ...sequence].entries()) {
      step--;
      const sent = servers.map(({ address }) => call({ address, base: 10 * (number + 1), step }));
      const [real, ours] = await Promise.all(servers.map(({ worker }, side) => outcomeOf(worker, sent[side])));
      const story = `call ${index} of sequence ${number}: ${JSON.stringify(sent[0])}\n${real.message}\n${ours.message}`;
      expect.soft(ours, story).toEqual(real);
      if (JSON.stringify(ours) !== JSON.stringify(real)) break;
      codes.set(real.code, (codes.get(real.code) ?? 0) + 1);
    }
  }
  // The calls must reach both the successes and the failures.
  expect(codes.get('OK')).toBeGreaterThan(25 * SEQUENCES);
  expect([...codes.keys()]).toEqual(
    expect.arrayContaining(['INVALID_ARGUMENT', 'NOT_FOUND', 'ABORTED', 'FAILED_PRECONDITION']),
  );
});
