import { expect, test } from 'vitest';
import { methodOf } from '../../../src/rpc/services.ts';
import { Code, RpcError } from '../../../src/rpc/status.ts';
import { CallFilter, TENSORFLOW_CALLS } from '../../../src/sim/server/call-filter.ts';
import { CallLog, MAX_LOG_BYTES } from '../../../src/sim/server/call-log.ts';
import { fakeClock } from '../../support/clock.ts';

const ENQUEUE = methodOf('tensorflow.eager.EagerService', 'Enqueue');
const DELETE = methodOf('tensorflow.WorkerService', 'DeleteWorkerSession');
const RUN_STEP = methodOf('tensorflow.MasterService', 'RunStep');

function logging() {
  const clock = fakeClock();
  const log = new CallLog(clock);
  return {
    clock,
    log,
    add(worker, method, request, ops = []) {
      const bytes = Buffer.from(method.request.encode(request));
      return log.add(worker, method, bytes, method.request.decode(bytes), new Set(ops));
    },
    answer: (entry, method, response) =>
      log.answer(entry, method, Buffer.from(method.response.encode(response)), response),
    find: (workers = [0, 1], query = {}) => log.find(new Set(workers), query),
  };
}

test('a call has no outcome until it is answered', () => {
  const { clock, log, add, find } = logging();
  const entry = add(0, DELETE, {});
  expect(find().calls[0].durationMs).toBeUndefined();
  clock.advance(12);
  log.end(entry, new RpcError(Code.ABORTED, 'no'));
  expect(find().calls).toMatchObject([{ status: Code.ABORTED, error: 'no', durationMs: 12 }]);
});

test('it keeps the newest calls within its budget, and counts the rest', () => {
  const { add, find } = logging();
  for (let call = 0; call < 400; call++) add(call % 2, DELETE, { sessionHandle: `${call}`.padEnd(100_000) });
  const { calls, dropped } = find();
  const numbers = calls.map(({ request }) => Number(DELETE.request.decode(request).sessionHandle));
  expect(numbers).toEqual(Array.from({ length: 400 - dropped }, (_, index) => dropped + index));
  const kept = calls.reduce((sum, { request }) => sum + request.buffer.byteLength, 0);
  expect(kept).toBeLessThan(MAX_LOG_BYTES);
  expect(kept).toBeGreaterThan(0.95 * MAX_LOG_BYTES);
});

test('a large tensor is not kept, and the rest of its message is', () => {
  const { add, answer, find } = logging();
  const tensors = [{ dtype: 1, tensorContent: new Uint8Array(5_000_000) }];
  const entry = add(0, ENQUEUE, { contextId: 2 ** 40 + 1, queue: [{ sendTensor: { opId: 9, tensors } }] });
  answer(entry, ENQUEUE, { queueResponse: [{ tensor: tensors }] });
  const [{ request, abridged, requestBytes, response, responseAbridged }] = find().calls;
  const { contextId, queue } = ENQUEUE.request.decode(request);
  expect([abridged, responseAbridged, requestBytes > 5_000_000]).toEqual([true, true, true]);
  expect(request.buffer.byteLength + response.buffer.byteLength).toBeLessThan(200_000);
  expect([contextId.toNumber(), queue[0].sendTensor.opId.toNumber()]).toEqual([2 ** 40 + 1, 9]);
  expect(Buffer.from(queue[0].sendTensor.tensors[0].tensorContent).toString()).toBe('<5000000 bytes left out>');
});

test('calls can be picked by worker, method, op and count, and forgotten by worker', () => {
  const { log, add, find } = logging();
  for (const worker of [0, 1]) {
    add(worker, DELETE, {});
    for (const name of ['Conv3D', 'WorkerHeartbeat']) add(worker, ENQUEUE, {}, [name]);
  }
  const seen = (...args) => find(...args).calls.map(({ worker, method }) => `${worker} ${method}`);
  expect(seen([1], { method: 'enqueue' })).toEqual(['1 Enqueue', '1 Enqueue']);
  expect(seen([0, 1], { op: 'Conv3D' })).toEqual(['0 Enqueue', '1 Enqueue']);
  expect(seen([0], { count: 1 })).toEqual(['0 Enqueue']);
  expect(() => seen([0], { method: 'Enqeue' })).toThrow('no method');
  log.forget(new Set([1]));
  add(1, DELETE, {});
  expect(seen()).toEqual(['0 DeleteWorkerSession', '0 Enqueue', '0 Enqueue', '1 DeleteWorkerSession']);
});

test('an op counts as run once its call succeeds, and a failure in the body of a response is a refusal', () => {
  const { log, add, answer } = logging();
  answer(add(0, RUN_STEP, {}, ['Mul']), RUN_STEP, {});
  answer(add(0, RUN_STEP, {}, ['Conv3D']), RUN_STEP, { statusCode: Code.NOT_FOUND, statusErrorMessage: 'no Conv3D' });
  log.end(add(0, ENQUEUE, {}, ['Neg']), new RpcError(Code.CANCELLED, ''));
  expect([...log.opsRunBy(0)]).toEqual(['Mul']);
  expect(log.refused).toMatchObject([{ method: 'RunStep', status: Code.NOT_FOUND, error: 'no Conv3D' }]);
});

test('a fault may not pair an op with a method that runs none', () => {
  const filter = (method) => new CallFilter({ method, op: 'WorkerHeartbeat' }, TENSORFLOW_CALLS);
  expect(() => filter('GetStatus')).toThrow('GetStatus calls run no ops');
  expect(filter('RunStep').matches({ method: RUN_STEP, ops: new Set(['WorkerHeartbeat']) })).toBe(true);
});
