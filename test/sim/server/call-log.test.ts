import { expect, test } from 'vitest';
import { methodOf } from '../../../src/rpc/services.ts';
import { Code, RpcError } from '../../../src/rpc/status.ts';
import { CallFilter, TENSORFLOW_CALLS } from '../../../src/sim/server/call-filter.ts';
import { CallLog, MAX_LOG_BYTES } from '../../../src/sim/server/call-log.ts';
import { fakeClock } from '../../support/clock.ts';

const ENQUEUE = methodOf('tensorflow.eager.EagerService', 'Enqueue');
const DELETE = methodOf('tensorflow.WorkerService', 'DeleteWorkerSession');

function logging() {
  const clock = fakeClock();
  const log = new CallLog(clock);
  return {
    clock,
    log,
    record(worker, method, request) {
      const bytes = method.request.encode(request);
      return log.record(worker, method, bytes, method.request.decode(bytes));
    },
    read: (workers = [0, 1], filter = {}, count = 0) =>
      log.read(new Set(workers), new CallFilter(filter, TENSORFLOW_CALLS), count),
  };
}

test('a call has no outcome until it is answered', () => {
  const { clock, record, read } = logging();
  const answer = record(0, DELETE, {});
  expect(read().calls[0].durationMs).toBeUndefined();
  clock.advance(12);
  answer(new RpcError(Code.ABORTED, 'no'));
  expect(read().calls).toMatchObject([{ status: Code.ABORTED, error: 'no', durationMs: 12 }]);
});

test('it keeps the newest calls within its budget, and counts the rest', () => {
  const { record, read } = logging();
  for (let call = 0; call < 400; call++) record(call % 2, DELETE, { sessionHandle: `${call}`.padEnd(100_000) });
  const { calls, dropped } = read();
  const numbers = calls.map(({ request }) => Number(DELETE.request.decode(request).sessionHandle));
  expect(numbers).toEqual(Array.from({ length: 400 - dropped }, (_, index) => dropped + index));
  const kept = calls.reduce((sum, { request }) => sum + request.buffer.byteLength, 0);
  expect(kept).toBeLessThan(MAX_LOG_BYTES);
  expect(kept).toBeGreaterThan(0.95 * MAX_LOG_BYTES);
});

test('a large tensor is not kept, and the rest of its request is', () => {
  const { record, read } = logging();
  const tensors = [{ dtype: 1, tensorContent: new Uint8Array(5_000_000) }];
  record(0, ENQUEUE, { contextId: 2 ** 40 + 1, queue: [{ sendTensor: { opId: 9, tensors } }] });
  const [{ request, abridged, requestBytes }] = read().calls;
  const { contextId, queue } = ENQUEUE.request.decode(request);
  expect([abridged, requestBytes > 5_000_000, request.buffer.byteLength < 100]).toEqual([true, true, true]);
  expect([contextId.toNumber(), queue[0].sendTensor.opId.toNumber()]).toEqual([2 ** 40 + 1, 9]);
  expect(Buffer.from(queue[0].sendTensor.tensors[0].tensorContent).toString()).toBe('<5000000 bytes left out>');
});

test('calls can be picked by worker, method, op and count, and forgotten by worker', () => {
  const { log, record, read } = logging();
  for (const worker of [0, 1]) {
    record(worker, DELETE, {});
    for (const name of ['NoOp', 'WorkerHeartbeat']) record(worker, ENQUEUE, { queue: [{ operation: { name } }] });
  }
  const seen = (...args) => read(...args).calls.map(({ worker, method }) => `${worker} ${method}`);
  expect(seen([1], { method: 'enqueue' })).toEqual(['1 Enqueue', '1 Enqueue']);
  expect(seen([0, 1], { op: 'WorkerHeartbeat' })).toEqual(['0 Enqueue', '1 Enqueue']);
  expect(seen([0], {}, 1)).toEqual(['0 Enqueue']);
  log.forget(new Set([1]));
  record(1, DELETE, {});
  expect(seen()).toEqual(['0 DeleteWorkerSession', '0 Enqueue', '0 Enqueue', '1 DeleteWorkerSession']);
});
