import { expect, test } from 'vitest';
import * as m from './messages.ts';
import { openContext, startContext, startWorkers } from './workers.ts';

const T = { T: m.type(m.DT_FLOAT) };
const FLOAT = { dtype: m.type(m.DT_FLOAT), shape: m.shape(1) };
const register = (functionDef, ...helpers) => ({ registerFunction: { functionDef, library: { function: helpers } } });
const call = (id, name, inputs, rest) => m.op(id, name, inputs, {}, { isFunction: true, ...rest });
const callNode = (name, callee, input) =>
  m.node(name, 'PartitionedCall', [input], { Tin: m.types(1), Tout: m.types(1), f: { func: { name: callee } } });

const DOUBLE = m.functionDef('double', ['x'], [m.node('sum', 'AddV2', ['x', 'x'], T)], { y: 'sum:z:0' });

test('a function calls its helpers by either means, and prunes what nothing needs', async () => {
  const { context } = await startContext();
  const nodes = [
    m.node('second', 'double', ['first:output:0', '^x']),
    callNode('first', 'double', 'x'),
    m.node('dead', 'Conv2D', ['x']),
  ];
  await context.run(register(m.functionDef('f', ['x'], nodes, { four: 'second:y:0', one: 'x' }), DOUBLE));
  expect(await context.values(call(-1, 'f', [m.floats([1, 2])]))).toEqual([
    [4, 8],
    [1, 2],
  ]);
  await expect(context.run(call(-1, 'f', [m.int32s([1])]))).rejects.toThrow('expected to be a float tensor');
});

test("a function's nodes run on its device, and its reply says where the outputs are", async () => {
  const { context } = await startContext();
  const nodes = [m.node('out', 'OutfeedDequeue', [], FLOAT), m.node('in', 'OutfeedEnqueue', ['x'], FLOAT)];
  await context.run(register(m.functionDef('echo', ['x'], nodes, { y: 'out:output:0' })), register(DOUBLE));
  const replies = await context.run(
    call(1, 'echo', [m.floats([3])], { device: m.tpu(1) }),
    call(2, 'double', [m.handle(1)]),
  );
  expect(replies.map(({ device }) => device)).toEqual([[m.tpu(1)], ['']]);
  expect(await context.fetch(m.handle(2))).toEqual([6]);
});

test('a function is removed as often as it was registered, and its name means one definition', async () => {
  const { context } = await startContext();
  const remove = { removeFunction: { functionName: 'double' } };
  await context.run(register(DOUBLE), register(DOUBLE), remove, call(1, 'double', [m.floats([1])]));
  await expect(context.run(register({ ...DOUBLE, ret: { y: 'x' } }))).rejects.toThrow('another definition');
  await expect(context.run(remove, call(2, 'double', [m.floats([1])]))).rejects.toThrow('NOT_FOUND');
  await expect(context.run(remove)).rejects.toThrow('non-existent function');
});

test.each([
  ['a cycle', [m.node('a', 'Identity', ['b:output:0'], T), m.node('b', 'Identity', ['x', '^a'], T)], /^INVALID.*cycle/],
  ['a repeated name', [m.node('a', 'NoOp'), m.node('a', 'NoOp')], "Node 'a' is not unique"],
  ['an unknown input', [m.node('a', 'Identity', ['nowhere'], T)], "Unknown input node 'nowhere'"],
  ['an unknown output', [m.node('a', 'AddV2', ['x', 'x'], T)], 'an output that AddV2 does not have'],
  ['an op we lack', [m.node('a', 'Conv2D', ['x'])], /^NOT_FOUND.*'Conv2D'.*schema ops.*\{\{node a\}\}/s],
  ['an unknown callee', [callNode('a', 'g', 'x')], /^NOT_FOUND: Function g is not defined/],
  ['recursion', [callNode('a', 'f', 'b:output:0'), callNode('b', 'f', 'x')], /^RESOURCE_EXHAUSTED.*64 deep/],
])('a function with %s is refused', async (_, nodes, message) => {
  const { context } = await startContext();
  await context.run(register(m.functionDef('f', ['x'], nodes, { y: 'a:output:0' })));
  await expect(context.run(call(1, 'f', [m.floats([1])]))).rejects.toThrow(message);
});

test('a chain of 50,000 nodes runs, and calls that double at each level leave the worker answering', async () => {
  const { context } = await startContext();
  const chain = Array.from({ length: 50_000 }, (_, at) =>
    m.node(`n${at}`, 'Identity', [at ? `n${at - 1}:output:0` : 'x'], T),
  );
  await context.run(register(m.functionDef('chain', ['x'], chain, { y: 'n49999:output:0' })));
  expect(await context.values(call(-1, 'chain', [m.floats([9])]))).toEqual([[9]]);
  const levels = Array.from({ length: 40 }, (_, level) => {
    const callee = level ? `f${level - 1}` : 'chain';
    return m.functionDef(
      `f${level}`,
      ['x'],
      [callNode('a', callee, 'x'), callNode('b', callee, 'x')],
      { y: 'a:output:0' },
      { b: 'b' },
    );
  });
  await context.enqueue(levels.map((each) => register(each)));
  const cancel = new AbortController();
  const endless = context.enqueue([call(1, 'f39', [m.floats([1])])], { signal: cancel.signal });
  await context.waitingOp(1);
  cancel.abort();
  await expect(endless).rejects.toThrow('CANCELLED');
  await expect.poll(() => context.fetch(m.handle(1)).catch(String)).toContain('Op 1 failed');
});

test('when a node fails, a dequeue waiting beside it takes nothing', async () => {
  const { context } = await startContext();
  const nodes = [m.node('wait', 'OutfeedDequeue', [], FLOAT), m.node('fail', 'Placeholder', [], FLOAT)];
  await context.run(register(m.functionDef('f', [], nodes, { a: 'wait:output:0', b: 'fail:output:0' })));
  await expect(context.run(call(1, 'f', [], { device: m.tpu(0) }))).rejects.toThrow("placeholder tensor 'fail'");
  const dequeue = m.op(-1, 'OutfeedDequeue', [], FLOAT, { device: m.tpu(0) });
  expect(await context.values(m.op(-1, 'OutfeedEnqueue', [m.floats([4])]), dequeue)).toEqual([[4]]);
});

test('a component function sends in its own step, and numbers its outputs as asked', async () => {
  const { worker, context } = await startContext();
  const { attrs, key } = m.transfer('edge', m.cpu(), worker.incarnation, m.cpu(0, 'client'));
  await context.run(register(m.functionDef('part', ['x'], [m.node('send', '_Send', ['x'], attrs)], { y: 'x' })));
  const { operation } = call(1, 'part', [m.floats([5])], { isComponentFunction: true, funcStepId: -77 });
  const run = (changes, outputNum = [3]) =>
    worker.call('RunComponentFunction', { contextId: 1, operation: { ...operation, ...changes }, outputNum });
  const receive = () => worker.call('RecvTensor', { stepId: -77, rendezvousKey: key });
  expect((await run()).shape).toHaveLength(1);
  expect(await context.fetch(m.handle(1, 3))).toEqual([5]);
  expect(m.numbersOf((await receive()).tensor)).toEqual([5]);

  await expect(run({ opInputs: [] })).rejects.toThrow('do not match 0 inputs');
  await expect(receive()).rejects.toThrow('do not match 0 inputs');
  await context.run({ cleanupFunction: { stepId: -77 } });
  await run();
  expect(m.numbersOf((await receive()).tensor)).toEqual([5]);
  await expect(run({}, [0, 1])).rejects.toThrow('INTERNAL');
  await expect(run({ isComponentFunction: false })).rejects.toThrow('INTERNAL');
});

test('a function reaches the handles, variables and devices of tasks that cluster_device_attributes lists', async () => {
  const { workers } = await startWorkers(2);
  const [here, there] = await Promise.all(workers.map((worker) => openContext(worker)));
  await there.run(
    m.op(1, 'VarHandleOp', [], m.variableAttrs('v')),
    m.op(-1, 'AssignVariableOp', [m.handle(1), m.floats([2])]),
  );
  const nodes = [
    m.node('read', 'ReadVariableOp', ['v'], FLOAT),
    m.node('put', 'OutfeedEnqueue', ['read:value:0'], FLOAT, m.tpu(1, 1)),
  ];
  await here.run(register(m.functionDef('f', [{ name: 'v', type: m.DT_RESOURCE }], nodes, { y: 'read:value:0' })));
  const item = call(-1, 'f', [m.handle(1, 0, m.cpu(1))]);
  await expect(here.run(item)).rejects.toThrow(
    `INVALID_ARGUMENT: Could not satisfy device specification '${m.tpu(1, 1)}'`,
  );
  await workers[0].call('UpdateContext', {
    contextId: 1,
    contextViewId: 1,
    clusterDeviceAttributes: workers[1].devices,
  });
  expect(await here.values(item)).toEqual([[2]]);
  expect(await there.values(m.op(-1, 'OutfeedDequeue', [], FLOAT, { device: m.tpu(1, 1) }))).toEqual([[2]]);
});
