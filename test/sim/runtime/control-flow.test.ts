import { expect, test } from 'vitest';
import * as m from './messages.ts';
import { openSession, startContext, startWorkers } from './workers.ts';

const T = { T: m.type(m.DT_FLOAT) };
const scalar = (value) => m.floats([value], []);
const int64 = (value) => ({ dtype: m.DT_INT64, int64Val: [value] });
const X = m.node('x', 'Placeholder', [], { dtype: m.type(m.DT_FLOAT) });
const merge = (name, inputs) => m.node(name, 'Merge', inputs, { ...T, N: { i: inputs.length } });
const enter = (name, input, frame, b = false) =>
  m.node(name, 'Enter', [input], { ...T, frame_name: m.text(frame), is_constant: { b } });

/** A v1 loop, `NAME/exit`, that adds `step` to `start` until it reaches `limit`. */
function countingLoop(name, start, step, limit, device = '') {
  return [
    enter(`${name}/start`, start, name),
    enter(`${name}/step`, step, name, true),
    enter(`${name}/limit`, limit, name, true),
    merge(`${name}/value`, [`${name}/start`, `${name}/next`]),
    m.node(`${name}/less`, 'Less', [`${name}/value`, `${name}/limit`], T),
    m.node(`${name}/switch`, 'Switch', [`${name}/value`, `${name}/less`], T),
    m.node(`${name}/add`, 'AddV2', [`${name}/switch:1`, `${name}/step`], T, device),
    m.node(`${name}/next`, 'NextIteration', [`${name}/add`], T),
    m.node(`${name}/exit`, 'Exit', [`${name}/switch`], T),
  ];
}

const NUMBERS = [X, ...[0, 1, 3].map((value) => m.constant(`c${value}`, scalar(value)))];

test('v1 loops run side by side, across workers and past half a million nodes', async () => {
  const { worker } = await startWorkers(2);
  const nodes = [
    ...NUMBERS,
    ...countingLoop('a', 'c0', 'c1', 'x'),
    ...countingLoop('b', 'c1', 'c3', 'x'),
    ...countingLoop('far', 'c0', 'c3', 'x', m.cpu(1)),
  ];
  const session = await openSession(worker, nodes);
  expect(await session.run({ x: 60_000, fetch: ['a/exit', 'b/exit'] })).toEqual([60_000, 60_001]);
  expect(await session.run({ x: 10, fetch: ['far/exit'] })).toEqual([12]);
  expect(await session.run({ x: -1, fetch: ['b/exit'] })).toEqual([1]);
});

test('a loop in a branch that is not taken is dead, and cannot be fetched', async () => {
  const session = await openSession((await startWorkers()).worker, [
    ...NUMBERS,
    m.node('positive', 'Less', ['c0', 'x'], T),
    m.node('branch', 'Switch', ['c0', 'positive'], T),
    ...countingLoop('a', 'branch:1', 'c3', 'x'),
    merge('either', ['branch:0', 'a/exit']),
  ]);
  expect(await session.run({ x: 4, fetch: ['either', 'either:1'] })).toEqual([6, 1]);
  expect(await session.run({ x: -4, fetch: ['either', 'either:1'] })).toEqual([0, 0]);
  await expect(session.run({ x: -4, fetch: ['a/exit'] })).rejects.toThrow('Retval[0] does not have value');
  await expect(session.run({ x: 4, fetch: ['a/add'] })).rejects.toThrow("inside the loop 'a' cannot be fetched");
});

test.each([
  ['an Exit outside any loop', [m.node('y', 'Exit', ['x'], T)], 'is not inside a loop'],
  ['inputs from two frames', [enter('e', 'x', 'f'), m.node('y', 'AddV2', ['e', 'x'], T)], 'different frames'],
  [
    'a loop that needs its own result',
    [...countingLoop('f', 'x', 'y', 'c3'), m.node('y', 'Identity', ['f/exit'], T)],
    'own result',
  ],
  ['two missing ops', [m.node('a', 'Conv2D', ['x']), m.node('y', 'MaxPool', ['a'])], /^NOT_FOUND.*'MaxPool', 'Conv2D'/],
])('a step with %s is refused', async (_, nodes, message) => {
  const session = await openSession((await startWorkers()).worker, [...NUMBERS, ...nodes]);
  await expect(session.run({ x: 1, fetch: ['y'] })).rejects.toThrow(message);
});

test('an endless loop leaves the worker answering, until closing its session cancels it', async () => {
  const { worker } = await startWorkers();
  const session = await openSession(worker, [...NUMBERS, ...countingLoop('a', 'c0', 'c0', 'x')]);
  const endless = session.run({ x: 1, fetch: ['a/exit'] }).catch(String);
  expect(await session.run({ x: 0, fetch: ['a/exit'] })).toEqual([0]);
  await session.call('CloseSession');
  expect(await endless).toContain('CANCELLED');
});

test('each iteration of a While has the whole allowance of bytes', async () => {
  const { context } = await startContext();
  const big = m.floats([0], [2 ** 22]);
  const below = [m.constant('limit', scalar(70)), m.node('less', 'Less', ['i', 'limit:output:0'], T)];
  const cond = m.functionDef('cond', ['i', 'big'], below, { y: 'less:z:0' });
  cond.signature.outputArg[0].type = m.DT_BOOL;
  const step = [
    m.constant('one', scalar(1)),
    ...['i', 'big'].map((arg) => m.node(`${arg}_next`, 'AddV2', [arg, 'one:output:0'], T)),
  ];
  const body = m.functionDef('body', ['i', 'big'], step, { a: 'i_next:z:0', b: 'big_next:z:0' });
  const attrs = {
    T: m.types(m.DT_FLOAT, m.DT_FLOAT),
    cond: { func: { name: 'cond' } },
    body: { func: { name: 'body' } },
  };
  await context.run(
    ...[cond, body].map((functionDef) => ({ registerFunction: { functionDef } })),
    m.op(1, 'While', [scalar(0), big], attrs),
  );
  expect(await context.fetch(m.handle(1))).toEqual([70]);
});

test("a dataset reaches another worker with its function, and the iterator's place is kept there", async () => {
  const element = { output_types: m.types(m.DT_FLOAT), output_shapes: m.shapes([]) };
  const double = m.functionDef('double', ['x'], [m.node('sum', 'AddV2', ['x', 'x'], T)], { y: 'sum:z:0' });
  const nodes = [
    m.constant('data', m.floats([1, 2, 3])),
    m.constant('two', int64(2)),
    m.node('slices', 'TensorSliceDataset', ['data'], { ...element, Toutput_types: element.output_types }),
    m.node('doubled', 'MapDataset', ['slices'], { ...element, f: { func: { name: 'double' } }, Targuments: m.types() }),
    m.node('twice', 'RepeatDataset', ['doubled', 'two'], element),
    m.node('iterator', 'IteratorV2', [], { ...element, shared_name: m.text(''), container: m.text('') }, m.cpu(1)),
    m.node('start', 'MakeIterator', ['twice', 'iterator']),
    m.node('next', 'IteratorGetNext', ['iterator'], element),
  ];
  const session = await openSession((await startWorkers(2)).worker, nodes, undefined, [double]);
  await expect(session.run({ fetch: ['next'] })).rejects.toThrow('FAILED_PRECONDITION');
  await session.run({ target: ['start'] });
  for (const value of [2, 4, 6, 2, 4, 6]) expect(await session.run({ fetch: ['next'] })).toEqual([value]);
  await expect(session.run({ fetch: ['next'] })).rejects.toThrow('OUT_OF_RANGE');
});

test('a node that waits for an assignment to a v1 variable sees it', async () => {
  const session = await openSession((await startWorkers(2)).worker, [
    X,
    m.node('v', 'VariableV2', [], { dtype: T.T, shape: m.shape() }, m.cpu(1)),
    m.node('v/read', 'Identity', ['v'], T),
    m.node('set', 'Assign', ['v', 'x'], T),
    m.node('after', 'Neg', ['v/read', '^set'], T),
  ]);
  await expect(session.run({ fetch: ['v/read'] })).rejects.toThrow('Attempting to use uninitialized value v');
  expect(await session.run({ x: 1, fetch: ['set'] })).toEqual([1]);
  expect(await session.run({ x: 2, fetch: ['after'] })).toEqual([-2]);
});
