import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Long from 'long';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { capture } from '../../src/base/out.ts';
import { buildOperation } from '../../src/cli/commands/op/operation.ts';
import { fetchHandle, runInline, runKept } from '../../src/client/operations.ts';
import { Session, withSession } from '../../src/client/session.ts';
import { codec } from '../../src/schema/codec.ts';
import { Context } from '../../src/sim/runtime/services/eager/context.ts';
import { writeTensorJson } from '../../src/tensor/formats/json/write-json.ts';
import { jsonLines, shell, startTfwire, tfwire } from '../support/cli.ts';
import { until } from '../support/until.ts';
import { counting, workersHere } from '../support/workers-here.ts';

let here;
let options;
beforeEach(async () => {
  here = await counting('int32[2],float32[]', 10, { workers: 2, cores: 2 });
  options = here.options;
});

const run = (line) => shell(`tfwire ${line}`, options);
async function json(line) {
  const { status, stdout, stderr } = await run(`${line} --format json`);
  expect(status, stderr).toBe(0);
  return jsonLines(stdout);
}

const open = (...settings) => here.openSession(...settings);

const asJson = (tensor) => JSON.parse(capture((sink) => writeTensorJson(tensor, sink)));

/** What `op run` does on worker 0, with no new process: the values, or with an `id` the handles. */
async function runOp(name, flags, { session, id } = {}) {
  const operation = await buildOperation(name, flags);
  return withSession(here.workers[0], session, async (inUse) =>
    id ? runKept(inUse, operation, Long.fromInt(id)) : (await runInline(inUse, operation)).map(asJson),
  );
}

const fetched = (session, opId) =>
  withSession(here.workers[0], session, async (inUse) =>
    asJson(await fetchHandle(inUse, { opId: Long.fromValue(opId), outputNum: 0 })),
  );

describe('session', () => {
  test('is listed once on each worker until it is closed', async () => {
    const listed = async () => (await json('session list')).filter(({ handle }) => handle === 'mine');
    expect((await run('session open --handle mine --no-isolate')).stdout).toBe('mine\n');
    expect(await listed()).toMatchObject([0, 1].map((worker) => ({ worker, isolated: false })));
    await run('session close mine');
    expect(await here.sessions()).toEqual([]);
    expect(await run('session close mine')).toMatchObject({ status: 0, stderr: expect.stringContaining('no session') });
  });

  test('keeps its handles when it is opened again', async () => {
    const session = await open();
    await runOp('Identity', { input: ['int32:7'] }, { session, id: 1 });
    await open(session);
    expect(await fetched(session, 1)).toMatchObject({ values: 7 });
  });

  test('is whole when the worker restarts while it is being opened', async () => {
    here = await workersHere({ scenario: 'fault { at_call { method: "CreateContext" count: 1 } restart {} }' });
    await open('late');
    expect(await here.sessions()).toEqual(['late']);
  });

  test('--request is sent whole: a new master incarnation drops the earlier session', async () => {
    for (const n of [1, 2]) {
      const input = `session_handle: "m${n}" master_task: "/job:chief/task:0" master_incarnation: ${n}`;
      await tfwire(['session', 'open', '--request', '-'], { ...options, input });
    }
    expect((await here.sessions()).filter((handle) => /^m\d/.test(handle))).toEqual(['m2']);
  });

  test.each([
    [false, [1, 2]],
    [true, 'refused'],
  ])('isolation (%s) decides whether another session sees its variable', async (isolated, expected) => {
    const [writer, reader] = [await open('writer', isolated), await open('reader', isolated)];
    for (const session of [writer, reader]) {
      await runOp('VarHandleOp', { attr: ['shared_name=v', 'dtype=float32', 'shape=2'] }, { session, id: 1 });
    }
    await runOp('AssignVariableOp', { attr: ['dtype=float32'], input: ['1:0', '[1,2]'] }, { session: writer });
    const reading = runOp('ReadVariableOp', { attr: ['dtype=float32'], input: ['1:0'] }, { session: reader });
    expect(
      await reading.then(
        ([{ values }]) => values,
        ({ kind }) => kind,
      ),
    ).toEqual(expected);
  });
});

describe('op run', () => {
  test('prints a RemoteTensorHandle for each output, which later commands take', async () => {
    const flags = `--session ${await open()} --worker 1`;
    const device = '/job:worker/replica:0/task:1/device:TPU:1';
    const handles = await json(
      `op run OutfeedDequeueTuple ${flags} --device TPU:1 --attr dtypes=int32,float32 --attr shapes=[2],[]`,
    );
    expect(handles).toMatchObject([
      { opId: '1', outputNum: 0, opDevice: device, dtype: 'DT_INT32' },
      { opId: '1', outputNum: 1, opDevice: device, dtype: 'DT_FLOAT' },
    ]);
    expect(await json(`handle list ${flags}`)).toEqual(handles);
    expect(await json(`op run AddV2 ${flags} --input '${JSON.stringify(handles[0])}' --input int32:5 --fetch`)).toEqual(
      [{ dtype: 'int32', shape: [2], values: [5, 5] }],
    );
    await run(`handle release 1:1 ${flags}`);
    expect(await run(`handle fetch 1:1 ${flags}`)).toMatchObject({
      status: 6,
      stderr: expect.stringContaining('released'),
    });
  });

  test('gives concurrent runs ids of their own, the same on every worker', async () => {
    const session = await open();
    await run(`op run NoOp --session ${session} --worker 1`);
    const runs = await Promise.all(
      [1, 2, 3].map((n) => json(`op run Identity --session ${session} --input int32:${n}`)),
    );
    for (const [index, [first, second]] of runs.entries()) {
      expect(second.opId).toBe(first.opId);
      expect(await fetched(session, first.opId)).toMatchObject({ values: index + 1 });
    }
  });

  test('takes a serialized Operation, with its id', async () => {
    const operation = { id: 41, name: 'Cast', attrs: { DstT: { type: 3 } } };
    writeFileSync(join(options.cwd, 'op.bin'), codec('tensorflow.eager.Operation').encode(operation));
    const flags = `--session ${await open()} --worker 0`;
    expect(await json(`op run --file op.bin --input [1.9,-2.9] ${flags}`)).toMatchObject([{ opId: '41' }]);
    expect(await json(`handle fetch 41 ${flags}`)).toEqual([{ dtype: 'int32', shape: [2], values: [1, -2] }]);
  });

  test('--after waits for an op that is still running', async () => {
    here = await counting('none');
    const awaitOps = vi.spyOn(Context.prototype, 'endsOf');
    const session = await open();
    const waiting = runOp(
      'OutfeedDequeue',
      { attr: ['dtype=int32', 'shape=[]', 'device_ordinal=0'] },
      { session, id: 7 },
    );
    const later = here.run(`op run Identity --session ${session} --after 7 --input 7:0 --fetch --format values`);
    await until(() => awaitOps.mock.calls.length > 0);
    await here.push(['5']);
    await waiting;
    expect(await later).toMatchObject({ status: 0, stdout: '5\n' });
  });

  test.each([
    ['Const', { attr: ['value=[1,2]', 'dtype=int8'] }, { dtype: 'int8', shape: [2], values: [1, 2] }],
    ['tf.raw_ops.Identity', { input: ['int64[2]:3'] }, { dtype: 'int64', shape: [2], values: ['3', '3'] }],
    ['Identity', { input: ['string:a:b'] }, { dtype: 'string', shape: [], values: 'a:b' }],
    ['Identity', { input: ['dtype: DT_INT8 int_val: 7'] }, { dtype: 'int8', shape: [], values: 7 }],
    ['Identity', { input: ['CAMSADoBBw=='] }, { dtype: 'int32', shape: [], values: 7 }],
    ['Identity', { input: ['loss=np.float16(2)'] }, { dtype: 'float16', shape: [], values: 2 }],
    ['IdentityN', { input: ['1.5'] }, { dtype: 'float32', shape: [], values: 1.5 }],
    [
      'Cast',
      { input: ['[0,2]'], attr: ['DstT={type: DT_BOOL}'] },
      { dtype: 'bool', shape: [2], values: [false, true] },
    ],
    ['Squeeze', { input: ['[[[4]]]'], attr: ['squeeze_dims=[0, 2]'] }, { dtype: 'int32', shape: [1], values: [4] }],
    ['LeakyRelu', { input: ['-2.0'], attr: ['alpha=0.25'] }, { dtype: 'float32', shape: [], values: -0.5 }],
  ])('%s %j', async (name, flags, tensor) => {
    expect(await runOp(name, flags)).toEqual([tensor]);
  });

  test.each([
    ['Identity', { input: ['3'] }, 'usage', '3:0 for the output of op 3, or int32:3'],
    ['Identity', { input: ['flaot32:[1]'] }, 'usage', 'did you mean float32?'],
    ['Identity', { input: ['absent.npy'] }, 'io', 'absent.npy'],
    ['Identity', { input: ['string:\ufffd'] }, expect.any(String), 'U+FFFD'],
    ['Cast', { input: ['1.0'], attr: ['DstType=int32'] }, 'usage', 'no attr "DstType"'],
    ['Identity', { input: ['99:0'] }, 'refused', 'Op ID: 99'],
    ['AdV2', {}, 'refused', 'AddV2?'],
  ])('%s %j fails', async (name, flags, kind, words) => {
    const error = await runOp(name, flags).catch((caught) => caught);
    expect([error.kind, `${error.message} ${error.hint}`]).toEqual([kind, expect.stringContaining(words)]);
  });
});

test('a dequeue past the end of the outfeed is told why it waits', async () => {
  const dequeue = 'op run OutfeedDequeue --device TPU:1 --attr dtype=int32 --attr shape=[]';
  const { child, done, output } = startTfwire(`${dequeue} --sim --outfeed int32[] --steps 0`.split(' '));
  await until(() => output().stderr.includes('the outfeed of TPU:1 has ended after 0 items'));
  child.kill();
  expect((await done).status).toBe(143);
  await here.inject('stall');
  expect((await here.run(`${dequeue} --timeout 50ms`)).status).toBe(5);
});

describe('with a worker that fails', () => {
  test('handle fetch leaves the file of -o as it was', async () => {
    const session = await open();
    await runOp('Identity', { input: ['int32:1'] }, { session, id: 1 });
    await here.inject('crash', { worker: 1 });
    expect(
      (await here.sh(`echo old > out; tfwire handle fetch 1 --session ${session} -o out; echo $?; cat out`)).stdout,
    ).toBe('4\nold\n');
  });

  test('an interrupted session open leaves no session on the other', async () => {
    await here.inject('hang', { worker: 1 });
    const { child, done } = startTfwire(['session', 'open', '--handle', 'mine'], options);
    await until(() => here.cluster.workers[0].describe().contexts === 1);
    child.kill();
    expect([(await done).status, await here.sessions()]).toEqual([143, []]);
  });

  test('a temporary session whose context times out is closed', async () => {
    await here.inject('fail', { method: 'CreateContext', status: 'DEADLINE_EXCEEDED' });
    await expect(Session.use(here.workers[0], undefined)).rejects.toMatchObject({ kind: 'timeout' });
    expect(await here.sessions()).toEqual([]);
  });
});
