import Long from 'long';
import { describe, expect, test } from 'vitest';
import { codec } from '../../../src/schema/codec.ts';
import * as m from './messages.ts';
import { reach, startContext } from './workers.ts';

const FLOAT = { dtype: m.type(m.DT_FLOAT), shape: m.shape(1) };
const dequeue = (id, rest = {}) => m.op(id, 'OutfeedDequeue', [], FLOAT, { device: m.tpu(0), ...rest });
const enqueue = (value, core = 0) => m.op(-1, 'OutfeedEnqueue', [m.floats([value])], {}, { device: m.tpu(core) });

describe('handles', () => {
  test('carry every field of a RemoteTensorHandle, and all 64 bits of an id', async () => {
    const { context } = await startContext();
    const id = Long.fromString('9007199254740993');
    const pair = [m.floats([1, 2]), m.int32s([3], [])];
    const [reply] = await context.run(
      m.op(id, 'IdentityN', pair, { T: m.types(m.DT_FLOAT, m.DT_INT32) }, { device: m.tpu(1) }),
      m.op(-2, 'VarHandleOp', [], m.variableAttrs('v')),
    );
    expect(reply.toJSON()).toEqual({ shape: [{ dim: [{ size: '2' }] }, {}] });
    const onTpu = { opId: '9007199254740993', device: m.tpu(1), opDevice: m.tpu(1) };
    expect((await context.handles()).map(({ handle }) => handle.toJSON())).toEqual([
      {
        opId: '-2',
        device: m.cpu(),
        opDevice: m.cpu(),
        dtype: 'DT_RESOURCE',
        resourceDtypesAndShapes: [{ dtype: 'DT_FLOAT', shape: { dim: [{ size: '1' }] } }],
      },
      { ...onTpu, dtype: 'DT_FLOAT' },
      { ...onTpu, outputNum: 1, dtype: 'DT_INT32' },
    ]);
    expect(await context.fetch(m.handle(id, 1))).toEqual([3]);
    await expect(context.fetch(m.handle(id.sub(1)))).rejects.toThrow('never made');
  });

  test('that are missing say why', async () => {
    const { context } = await startContext();
    await context.run(m.sendTensor(1, m.floats([1])), m.sendTensor(2, m.floats([2])), m.release(1));
    const failing = m.op(3, 'AddV2', [m.floats([1, 2]), m.floats([1, 2, 3])]);
    await expect(context.run(m.sendTensor(5, m.floats([5])), failing, m.op(4, 'NoOp'))).rejects.toThrow('[2] vs. [3]');
    expect(await context.fetch(m.handle(5))).toEqual([5]);
    for (const [opId, outputNum, why] of [
      [1, 0, 'It was released.'],
      [2, 1, 'It was never made: op 2 has 1 output.'],
      [3, 0, 'Op 3 failed: Incompatible shapes'],
      [4, 0, 'Op 4 never ran'],
      [9, 0, 'It was never made'],
    ]) {
      const opening = `INVALID_ARGUMENT: Unable to find the relevant tensor remote_handle: Op ID: ${opId}`;
      const message = `${opening}, Output num: ${outputNum}. ${why}`;
      await expect(context.fetch(m.handle(opId, outputNum))).rejects.toThrow(message);
      await expect(context.run(m.release(opId, outputNum))).rejects.toThrow(message);
    }
  });

  test('are forgotten in the end, and the error admits it', async () => {
    const { context } = await startContext();
    await context.enqueue(
      Array.from({ length: 15_000 }, (_, id) => [m.sendTensor(id, m.floats([1])), m.release(id)]).flat(),
    );
    await expect(context.fetch(m.handle(0))).rejects.toThrow('never made, or was released long ago');
    await expect(context.fetch(m.handle(14_999))).rejects.toThrow('It was released.');
  });

  test('keep the first value of an id that is used twice', async () => {
    const { context } = await startContext();
    await context.run(m.sendTensor(1, m.floats([1])), m.sendTensor(1, m.floats([2])));
    expect(await context.fetch(m.handle(1))).toEqual([1]);
  });

  test("that are packed give the part on the op's device", async () => {
    const { context } = await startContext();
    const handles = [{ localHandle: { tensor: m.floats([10]), device: m.tpu(0) } }, { remoteHandle: m.handle(1) }];
    await context.run(
      { sendTensor: { opId: 1, tensors: [m.floats([11])], deviceName: m.tpu(1) } },
      { sendPackedHandle: { opId: 2, handles } },
    );
    for (const core of [0, 1]) {
      expect(await context.values(m.op(-1, 'Identity', [m.handle(2)], {}, { device: m.tpu(core) }))).toEqual([
        [10 + core],
      ]);
    }
    await expect(context.fetch(m.handle(2))).rejects.toThrow(`no part on ${m.cpu()}`);
  });

  test('get reserved ids above every id in use', async () => {
    const { worker, context } = await startContext();
    const reserve = async (atLeast) => (await worker.call('ReserveOpId', { contextId: 1, atLeast })).opId.toNumber();
    expect([await reserve(-5), await reserve(0), await reserve(10), await reserve(3)]).toEqual([1, 2, 10, 11]);
    await context.run(m.op(40, 'NoOp'));
    expect(await reserve(0)).toBe(41);
    await context.run(m.op(Long.MAX_VALUE, 'NoOp'));
    await expect(reserve(0)).rejects.toThrow('RESOURCE_EXHAUSTED');
  });
});

test.each([
  [m.op(1, 'Mull'), /^NOT_FOUND: 'Mull' is neither.*did you mean Mul\?.*tfwire schema ops/],
  [m.op(1, 'NoOp', [], {}, { isFunction: true }), 'INTERNAL: is_function is set, but NoOp is an op'],
  [m.op(1, 'constructor'), /^NOT_FOUND/],
  [m.op(1, 'Const', [], { dtype: m.type(1) }), "INVALID_ARGUMENT: NodeDef missing attr 'value'"],
  [m.op(1, 'Const', [], { dtype: { i: 1 }, value: { tensor: m.floats([1]) } }), /'type' expected\s+for attr 'dtype'/],
  [m.op(1, 'Const', [], { dtype: m.type(3), value: { tensor: m.floats([1]) } }), 'value (float) and dtype (int32)'],
  [m.op(1, 'AddV2', [m.floats([1])]), "expected inputs 'float, float' do not match 1 inputs"],
  [m.op(1, 'NoOp', [m.floats([1])]), 'do not match 1 inputs'],
  [m.op(1, 'AddV2', [m.floats([1]), m.int32s([1])]), 'input #1(zero-based) was expected to be a float tensor'],
  [m.op(1, 'AddV2', [m.bytes('a'), m.bytes('b')]), "attr 'T' of string is not in the list"],
  [m.op(1, 'Identity', [{ dtype: 1, tensorContent: Buffer.alloc(3) }]), 'INVALID_ARGUMENT: Unable to parse tensor'],
  [m.op(1, 'NoOp', [], {}, { device: 'CPU:0' }), "Malformed device specification 'CPU:0'"],
  [m.op(1, 'NoOp', [], {}, { device: m.tpu(2) }), 'Could not satisfy device specification'],
  [m.op(1, 'WorkerHeartbeat', [m.bytes('\x12\x7f')]), 'not a serialized WorkerHeartbeatRequest'],
  [m.op(1, 'OutfeedDequeue', [], { ...FLOAT, device_ordinal: m.text('1') }), "a value in 's' when 'int' expected"],
  [m.op(1, 'VarHandleOp', [], { ...FLOAT, shared_name: { i: 0 } }), "a value in 'i' when 'string' expected"],
  [m.op(1, 'OutfeedDequeueTuple'), 'Unable to find type_list_attr dtypes'],
  [m.op(1, 'OutfeedDequeue', [], FLOAT), 'must specify a device_ordinal when placed on CPU'],
  [m.op(1, 'OutfeedDequeueV2', [m.int32s([2], [])], FLOAT), "the worker's cores are 0 to 1"],
  [m.op(1, 'OutfeedDequeue', [], { ...FLOAT, shape: m.shape(-1) }), 'needs a fully known shape'],
  [m.op(1, 'OutfeedDequeue', [], { ...FLOAT, shape: { shape: { unknownRank: true } } }), 'needs a fully known shape'],
  [m.op(1, 'OutfeedDequeueTuple', [], { dtypes: m.types(1), shapes: m.shapes() }), 'must be the same length'],
  [m.op(1, 'OutfeedEnqueue', [m.bytes('a')]), 'cannot carry string'],
  [m.op(1, 'OutfeedEnqueue', [m.floats([1])], {}, { device: m.cpu() }), 'runs on a TPU device'],
  [m.op(1, 'Cast', [m.bytes('1')], { DstT: m.type(1) }), 'UNIMPLEMENTED: Cast string to float'],
])('a wrong operation is refused (%#)', async (item, message) => {
  await expect((await startContext()).context.run(item)).rejects.toThrow(message);
});

test.each([
  ['', m.cpu()],
  ['/job:worker', m.cpu()],
  ['/cpu:0', m.cpu()],
  ['/device:TPU:*', m.tpu(0)],
  ['/task:0/device:TPU:1', m.tpu(1)],
  ['/device:GPU:0', m.cpu()],
])('with soft placement, the device "%s" is %s', async (device, expected) => {
  const { context } = await startContext({ serverDef: { defaultSessionConfig: { allowSoftPlacement: true } } });
  await context.run(m.op(1, 'Identity', [m.floats([1])], {}, { device }));
  expect((await context.handles())[0].handle.device).toBe(expected);
});

describe('a dequeue', () => {
  test('reads the core of its device, its attr or its input', async () => {
    const { context } = await startContext();
    await context.run(enqueue(1, 1), enqueue(2, 1), enqueue(3, 1), enqueue(4, 0));
    expect(await context.values(dequeue(-1, { device: m.tpu(1) }))).toEqual([[1]]);
    expect(await context.values(dequeue(-1, { attrs: { ...FLOAT, device_ordinal: { i: 1 } } }))).toEqual([[2]]);
    expect(await context.values(m.op(-1, 'OutfeedDequeueV2', [m.int32s([1], [])], FLOAT))).toEqual([[3]]);
    const tuple = { dtypes: m.types(m.DT_FLOAT), shapes: m.shapes([1]) };
    expect(await context.values(m.op(-1, 'OutfeedDequeueTupleV2', [m.int32s([0], [])], tuple))).toEqual([[4]]);
  });

  test("holds up its own stream, but not another connection's heartbeat", async () => {
    const { worker, context } = await startContext();
    const queues = [[dequeue(1)], [m.op(-1, 'Identity', [m.handle(1)])]];
    const stream = worker.streamAll(queues.map((queue) => ({ contextId: 1, queue })));
    await context.waitingOp(1);
    const other = await reach(worker.address);
    const { queueResponse } = await other.call('Enqueue', {
      contextId: 1,
      queue: [m.op(-1, 'WorkerHeartbeat', [m.bytes('')])],
    });
    const response = codec('tensorflow.WorkerHeartbeatResponse').decode(
      queueResponse[0].tensor[0].tensorContent.subarray(1),
    );
    expect(response.hostname).toContain('worker-0');
    await context.run(enqueue(6));
    const { code, responses } = await stream;
    expect([code, m.numbersOf(responses[1].queueResponse[0].tensor[0])]).toEqual(['OK', [6]]);
  });

  test('is waited for by an op that names it in control_op_ids, in an async context', async () => {
    const { context } = await startContext({ async: true });
    const first = context.run(dequeue(1));
    await context.waitingOp(1);
    const second = context.run(m.op(2, 'Identity', [m.handle(1)], {}, { controlOpIds: [999, 1, 2] }));
    await context.waitingOp(2);
    await Promise.all([first, second, context.run(enqueue(8))]);
    expect(await context.fetch(m.handle(2))).toEqual([8]);
  });

  test('is not waited for through control_op_ids in any other context', async () => {
    const { worker, context } = await startContext();
    const first = context.run(dequeue(1));
    await context.waitingOp(1);
    expect(await context.values(m.op(-1, 'Identity', [m.floats([3])], {}, { controlOpIds: [1] }))).toEqual([[3]]);
    const after = worker.call('AwaitOps', { contextId: 1, opIds: [1] }).then(() => context.fetch(m.handle(1)));
    await Promise.all([first, context.run(enqueue(8))]);
    expect(await after).toEqual([8]);
  });

  test('is waited for by WaitQueueDone in an async context', async () => {
    const { worker, context } = await startContext({ async: true });
    const waiting = context.run(dequeue(1));
    await context.waitingOp(1);
    const done = (options) => worker.call('WaitQueueDone', { contextId: 1 }, options);
    await expect(done({ timeoutMs: 200 })).rejects.toThrow('DEADLINE_EXCEEDED');
    await Promise.all([done(), waiting, context.run(enqueue(8))]);
  });

  test('that is cancelled takes nothing, and does not poison an async context', async () => {
    const { context } = await startContext({ async: true });
    const cancel = new AbortController();
    const cancelled = context.enqueue([dequeue(1), dequeue(2)], { signal: cancel.signal });
    await context.waitingOp(1);
    cancel.abort();
    await expect(cancelled).rejects.toThrow('CANCELLED');
    await expect.poll(() => context.fetch(m.handle(1)).catch(String)).toContain('Op 1 failed');
    expect(await context.values(enqueue(3), dequeue(-1))).toEqual([[3]]);
  });

  test('ends when its context closes', async () => {
    const { worker, context } = await startContext();
    const blocked = context.run(dequeue(1)).catch(String);
    await context.waitingOp(1);
    await worker.call('CloseContext', { contextId: 1 });
    expect(await blocked).toMatch(/ABORTED: Session eager_1 ended during the call/);
  });
});

test("a kernel's error poisons an async context's unary calls, and not its streams", async () => {
  const { worker, context } = await startContext({ async: true });
  await expect(context.run(m.op(1, 'NoSuchOp'))).rejects.toThrow('NOT_FOUND');
  await worker.call('WaitQueueDone', { contextId: 1 });
  await expect(context.run(m.op(1, 'Sub', [m.floats([1, 2]), m.floats([1, 2, 3])]))).rejects.toThrow('Incompatible');
  await expect(context.run(m.op(2, 'NoOp'))).rejects.toThrow('poisons');
  await expect(worker.call('WaitQueueDone', { contextId: 1 })).rejects.toThrow('poisons');
  expect((await worker.streamAll([{ contextId: 1, queue: [m.op(2, 'NoOp')] }])).code).toBe('OK');
});

test('an error ends a stream, and later requests on it are dropped', async () => {
  const { worker, context } = await startContext();
  const items = [m.sendTensor(1, m.floats([1])), m.op(2, 'NoSuchOp'), m.sendTensor(3, m.floats([3]))];
  const { code, responses } = await worker.streamAll(items.map((item) => ({ contextId: 1, queue: [item] })));
  expect([code, responses.length, (await context.handles()).length]).toEqual(['NOT_FOUND', 1, 1]);
});

test('an anonymous variable lives as long as a handle to it, and can be reached through a fetched one', async () => {
  const { context } = await startContext();
  const attrs = m.variableAttrs('cd2c89b7-88b7-44c8-ad83-06c2a9158347');
  const read = (input) => context.values(m.op(-1, 'ReadVariableOp', [input], FLOAT));
  const [fetched] = (
    await context.run(
      m.op(1, 'VarHandleOp', [], attrs),
      m.op(2, 'VarHandleOp', [], attrs),
      m.op(3, 'Identity', [m.handle(1)]),
      m.op(-1, 'AssignVariableOp', [m.handle(1), m.floats([5])]),
      m.op(-1, 'AssignAddVariableOp', [m.handle(3), m.floats([2])]),
      m.release(1),
      m.op(-1, 'Identity', [m.handle(3)]),
    )
  ).at(-1).tensor;
  expect(await read(fetched)).toEqual([[7]]);
  await expect(read(m.handle(2))).rejects.toThrow('FAILED_PRECONDITION');
  await context.run(m.release(3));
  await expect(read(fetched)).rejects.toThrow('FAILED_PRECONDITION');
});
