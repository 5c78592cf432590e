import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  MAX_FUNCTIONS,
  MAX_GRAPHS,
  MAX_HANDLES,
  MAX_PENDING_TRANSFERS,
  MAX_SESSIONS,
  MAX_VARIABLES,
  MAX_WAITING_NODES,
} from '../../../src/sim/runtime/limits.ts';
import { OPS } from '../../../src/sim/runtime/ops/table.ts';
import { Memory } from '../../../src/sim/runtime/state/memory.ts';
import * as m from './messages.ts';
import { openContext, startContext, startWorkers } from './workers.ts';

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const ONE = m.floats([1]);
const FLOAT = { dtype: m.type(m.DT_FLOAT), shape: m.shape(1) };
const EXHAUSTED = /^RESOURCE_EXHAUSTED: .*The simulator allows/s;
/** These take thousands of calls to reach their limit. */
const longTest = test.runIf(process.env.TFWIRE_LONG);
const dequeue = (id, attrs = FLOAT) => m.op(id, 'OutfeedDequeue', [], attrs, { device: m.tpu(0) });

async function repeat(count, call) {
  for (let from = 0; from < count; from += 100)
    await Promise.all(times(Math.min(100, count - from), (index) => call(from + index)));
}

longTest('sessions and contexts', async () => {
  const { worker } = await startWorkers();
  await repeat(MAX_SESSIONS, (index) => worker.call('CreateWorkerSession', { sessionHandle: `s${index}` }));
  await expect(openContext(worker)).rejects.toThrow(EXHAUSTED);
  await expect(worker.call('CreateSession')).rejects.toThrow(EXHAUSTED);
  await worker.call('DeleteWorkerSession', { sessionHandle: 's0' });
  await openContext(worker);
});

test('handles, without losing the item that found no room', async () => {
  const { context } = await startContext();
  await context.run(
    { sendTensor: { opId: 1, tensors: times(MAX_HANDLES, () => ONE) } },
    m.op(-1, 'OutfeedEnqueue', [m.floats([8])]),
  );
  await expect(context.run(dequeue(2))).rejects.toThrow(EXHAUSTED);
  await context.run(m.release(1), dequeue(2));
  expect(await context.fetch(m.handle(2))).toEqual([8]);
});

test('bytes held, where a tensor kept twice counts once', () => {
  const memory = new Memory();
  const [first, second] = times(2, () => ({ data: { length: 2 ** 31 } }));
  for (const tensor of [first, first]) memory.hold(tensor);
  memory.checkRoom();
  memory.hold(second);
  memory.release(first);
  expect(() => memory.checkRoom()).toThrow('4 GiB of tensors on a worker');
  memory.release(first);
  memory.checkRoom();
});

longTest('variables, until their session closes', async () => {
  const { worker, context } = await startContext({
    serverDef: { defaultSessionConfig: { isolateSessionState: true } },
  });
  const assign = (name) =>
    m.op(-1, 'AssignVariableOp', [{ dtype: m.DT_RESOURCE, resourceHandleVal: [{ device: m.cpu(), name }] }, ONE]);
  await context.enqueue(times(MAX_VARIABLES, (index) => assign(`v${index}`)));
  await context.run(assign('v0'));
  const other = await openContext(worker, { contextId: 2 });
  await expect(other.run(assign('w'))).rejects.toThrow(EXHAUSTED);
  await worker.call('CloseContext', { contextId: 1 });
  await other.run(assign('w'));
});

longTest('functions and graphs', async () => {
  const { worker, context } = await startContext();
  const register = (name) => ({ registerFunction: { functionDef: { signature: { name } } } });
  await context.enqueue(times(MAX_FUNCTIONS, (index) => register(`f${index}`)));
  await expect(context.run(register('g'))).rejects.toThrow(EXHAUSTED);
  await repeat(MAX_GRAPHS, () => worker.call('RegisterGraph'));
  await expect(worker.call('RegisterGraph')).rejects.toThrow(EXHAUSTED);
});

test('pending transfers, until the session that sent them closes', async () => {
  const { worker, context } = await startContext();
  const { attrs } = m.transfer('t', m.cpu(), worker.incarnation, m.cpu());
  const sends = m.functionDef(
    'sends',
    ['x'],
    times(1000, (index) => m.node(`n${index}`, '_Send', ['x'], attrs)),
    {},
  );
  const inStep = (funcStepId) =>
    m.op(-1, 'sends', [ONE], {}, { isFunction: true, isComponentFunction: true, funcStepId });
  await context.run({ registerFunction: { functionDef: sends } }, ...times(MAX_PENDING_TRANSFERS / 1000, inStep));
  const other = await openContext(worker, { contextId: 500 });
  await expect(other.run(m.op(1, '_Send', [ONE], attrs))).rejects.toThrow(EXHAUSTED);
  await worker.call('CloseContext', { contextId: 1 });
  await other.run(m.op(1, '_Send', [ONE], attrs));
});

test('nodes that wait at once', async () => {
  const { worker, context } = await startContext();
  const { attrs } = m.transfer('t', m.cpu(), worker.incarnation, m.cpu());
  const functionDef = m.functionDef(
    'f',
    [],
    times(MAX_WAITING_NODES + 1, (index) => m.node(`n${index}`, '_Recv', [], attrs)),
    {},
  );
  await expect(context.run({ registerFunction: { functionDef } }, m.op(-1, 'f'))).rejects.toThrow(EXHAUSTED);
});

test('a few bytes cannot ask for a huge tensor to be written out', async () => {
  const { context } = await startContext();
  const huge = m.floats([1], [2 ** 20, 2 ** 20]);
  const [, reply] = await context.run(
    m.sendTensor(1, huge),
    m.op(2, 'Cast', [m.handle(1)], { DstT: m.type(m.DT_INT64) }),
  );
  expect(reply.shape[0].dim).toHaveLength(2);
  for (const item of [
    m.op(-1, 'Identity', [m.handle(1)]),
    m.op(-1, 'Identity', [{ ...m.bytes('abc'), tensorShape: huge.tensorShape }]),
    m.op(3, 'AddV2', [m.floats([1], [2 ** 20, 1]), m.floats([1], [2 ** 20])]),
    dequeue(3, { ...FLOAT, shape: { shape: huge.tensorShape } }),
  ]) {
    await expect(context.run(item)).rejects.toThrow(/^RESOURCE_EXHAUSTED.*1 GiB/);
  }
});

test('any op with any attrs and inputs ends in a status of its own, never in a bug', async () => {
  const { worker, context } = await startContext();
  const sizes = fc.array(fc.constantFrom(0, 1, 1, 2, -1, 2 ** 40), { maxLength: 3 });
  const dtype = fc.oneof(
    fc.constantFrom(m.DT_FLOAT, m.DT_INT32, m.DT_STRING, m.DT_RESOURCE, m.DT_INT64),
    fc.nat(31),
    fc.constant(101),
  );
  const tensor = fc.oneof(
    fc.constantFrom(ONE, m.int32s([0], []), m.bytes(''), m.handle(0)),
    fc.record(
      { dtype, tensorShape: sizes.map(m.shapeOf), tensorContent: fc.uint8Array({ maxLength: 4 }) },
      { requiredKeys: ['dtype'] },
    ),
  );
  const values = {
    type: dtype.map(m.type),
    'list(type)': fc.array(dtype, { maxLength: 2 }).map((ids) => m.types(...ids)),
    shape: sizes.map((each) => m.shape(...each)),
    'list(shape)': fc.array(sizes, { maxLength: 2 }).map((each) => m.shapes(...each)),
    int: fc.constantFrom(-1, 0, 1, 2, 2 ** 50).map((i) => ({ i })),
    bool: fc.record({ b: fc.boolean() }),
    string: fc.constantFrom('', 'a;b', m.cpu()).map(m.text),
    float: fc.constantFrom(-1, 0, 0.5, Number.NaN).map((f) => ({ f })),
    'list(int)': sizes.map((i) => ({ list: { i } })),
    'list(float)': fc.constant({ list: { f: [1] } }),
    'list(string)': fc.constant({ list: { s: [Buffer.from('a')] } }),
    'list(func)': fc.constant({ list: { func: [{ name: 'f' }] } }),
    tensor: fc.record({ tensor }),
    func: fc.constant({ func: { name: 'f' } }),
  };
  const valueFor = (type) =>
    fc.oneof({ weight: 15, arbitrary: values[type] }, fc.constant({}), fc.oneof(...Object.values(values)));
  const anyOp = fc
    .constantFrom(...OPS)
    .chain(([name, { attrs, inputs }]) =>
      fc
        .tuple(
          fc.constantFrom(-1, 1),
          fc.oneof({ weight: 9, arbitrary: fc.tuple(...inputs.map(() => tensor)) }, fc.array(tensor, { maxLength: 3 })),
          fc.record(Object.fromEntries(attrs.map((attr) => [attr.name, valueFor(attr.type)]))),
          fc.constantFrom('', m.tpu(0)),
        )
        .map(([id, given, attrValues, device]) => m.op(id, name, given, attrValues, { device })),
    );
  await context.run(m.op(0, 'VarHandleOp', [], m.variableAttrs('v')));
  const items = fc.sample(anyOp, { seed: 7, numRuns: 3000, unbiased: true });
  const outcomes = [];
  await repeat(items.length, async (index) => {
    const { name } = items[index].operation;
    const mayRightlyWait = /Dequeue|Recv|HoldCores/.test(name);
    const failed = (error) => `${name}: ${error}`;
    outcomes.push(
      await context.enqueue([items[index]], mayRightlyWait ? { timeoutMs: 100 } : {}).then(() => 'OK', failed),
    );
  });
  expect(outcomes.filter((outcome) => outcome.includes('INTERNAL'))).toEqual([]);
  expect(outcomes.filter((outcome) => outcome === 'OK').length).toBeGreaterThan(100);
  expect((await worker.call('GetStatus')).deviceAttributes).toHaveLength(4);
});
