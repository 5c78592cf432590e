import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { jsonLines, shell, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';

let sim;
let options;
beforeAll(async () => {
  sim = await startSim(['--workers', '2', '--cores', '2', '--outfeed', 'int32[2],float32[]', '--fill', 'step']);
  options = { env: { TFWIRE_TARGET: sim.target }, cwd: tempDir() };
});
afterAll(() => sim.stop());

const run = (line) => shell(`tfwire ${line}`, options);
async function json(line) {
  const { status, stdout, stderr } = await run(`${line} --format json`);
  expect(status, stderr).toBe(0);
  return jsonLines(stdout);
}
const open = async (flags = '') => (await run(`session open ${flags}`)).stdout.trim();

describe('session', () => {
  test('is listed once on each worker until it is closed', async () => {
    const listed = async () => (await json('session list')).filter(({ handle }) => handle === 'mine');
    expect(await open('--handle mine --no-isolate')).toBe('mine');
    expect(await listed()).toMatchObject([0, 1].map((worker) => ({ worker, isolated: false })));
    await run('session close mine');
    expect(await json('session list')).toEqual([]);
    expect(await run('session close mine')).toMatchObject({ status: 0, stderr: expect.stringContaining('no session') });
  });

  test('keeps its handles when it is opened again', async () => {
    const session = await open();
    await run(`op run Identity --session ${session} --input int32:7`);
    await open(`--handle ${session}`);
    expect(await json(`handle fetch 1 --session ${session} --worker 0`)).toMatchObject([{ values: 7 }]);
  });

  test('is whole when the worker restarts while it is being opened', async () => {
    writeFileSync(
      join(options.cwd, 'restart.txtpb'),
      'fault { at_call { method: "CreateContext" count: 1 } restart {} }',
    );
    const script = 'tfwire session open --handle late >&2 && tfwire session list --format json';
    const { stdout } = await run(`sim run --scenario restart.txtpb -- sh -c '${script}'`);
    expect(jsonLines(stdout)).toMatchObject([{ handle: 'late' }]);
  });

  test('--request is sent whole: a new master incarnation drops the earlier session', async () => {
    for (const n of [1, 2]) {
      const input = `session_handle: "m${n}" master_task: "/job:chief/task:0" master_incarnation: ${n}`;
      await tfwire(['session', 'open', '--request', '-'], { ...options, input });
    }
    expect([(await run('heartbeat --session m1')).status, (await run('heartbeat --session m2')).status]).toEqual([
      6, 0,
    ]);
  });

  test.each([
    ['--no-isolate', 0],
    ['', 6],
  ])('opened with "%s" decides whether another sees its variable', async (flag, status) => {
    const [writer, reader] = [await open(flag), await open(flag)];
    for (const session of [writer, reader]) {
      await run(
        `op run VarHandleOp --session ${session} --attr shared_name=v${status} --attr dtype=float32 --attr shape=2`,
      );
    }
    await run(`op run AssignVariableOp --session ${writer} --attr dtype=float32 --input 1:0 --input [1,2]`);
    const read = await run(
      `op run ReadVariableOp --session ${reader} --attr dtype=float32 --input 1:0 --fetch --format values`,
    );
    expect([read.status, read.stdout]).toEqual([status, status === 0 ? '[1. 2.]\n[1. 2.]\n' : '']);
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
      expect(await json(`handle fetch ${first.opId} --session ${session}`)).toMatchObject(
        Array(2).fill({ values: index + 1 }),
      );
    }
  });

  test('takes a serialized Operation, with its id', async () => {
    writeFileSync(join(options.cwd, 'op.txt'), 'id: 41 name: "Cast" attrs { key: "DstT" value { type: DT_INT32 } }');
    await run('encode Operation op.txt -o op.bin');
    const flags = `--session ${await open()} --worker 0`;
    expect(await json(`op run --file op.bin --input [1.9,-2.9] ${flags}`)).toMatchObject([{ opId: '41' }]);
    expect(await json(`handle fetch 41 ${flags}`)).toEqual([{ dtype: 'int32', shape: [2], values: [1, -2] }]);
  });

  test.each([
    ['Const --attr value=[1,2] --attr dtype=int8', { dtype: 'int8', shape: [2], values: [1, 2] }],
    ['Identity --input int64[2]:3', { dtype: 'int64', shape: [2], values: ['3', '3'] }],
    ['Identity --input string:a:b', { dtype: 'string', shape: [], values: 'a:b' }],
    ['IdentityN --input 1.5', { dtype: 'float32', shape: [], values: 1.5 }],
    ['Cast --input [0,2] --attr "DstT={type: DT_BOOL}"', { dtype: 'bool', shape: [2], values: [false, true] }],
  ])('%s', async (line, tensor) => {
    expect(await json(`op run ${line} --worker 0 --fetch`)).toEqual([tensor]);
  });

  test.each([
    ['Identity --input 3', 2, '3:0 for the output of op 3, or int32:3'],
    ['Identity --input absent.npy', 8, 'absent.npy'],
    ['Cast --input 1.0 --attr DstType=int32', 2, 'no attr "DstType"'],
    ['Identity --input 99:0', 6, 'Op ID: 99'],
    ['AdV2', 6, 'did you mean AddV2'],
  ])('%s exits %i', async (line, status, words) => {
    expect(await run(`op run ${line}`)).toMatchObject({ status, stderr: expect.stringContaining(words) });
  });
});

test('a dequeue past the end of the outfeed is told why it waits', async () => {
  const dequeue = 'op run OutfeedDequeue --device TPU:1 --attr dtype=int32 --attr shape=[] --timeout 1s';
  const { status, stderr } = await tfwire(`${dequeue} --sim --outfeed int32[] --steps 0`.split(' '));
  expect([status, stderr]).toEqual([5, expect.stringContaining('the outfeed of TPU:1 has ended after 0 items')]);
});

describe('with a worker that fails', () => {
  const script = (lines) => shell(`tfwire sim run --workers 2 -- sh -c '${lines.join('\n')}'`, { cwd: tempDir() });

  test('handle fetch leaves the file of -o as it was', async () => {
    const { stdout } = await script([
      'H=$(tfwire session open); tfwire op run Identity --session $H --input int32:1 >&2',
      'tfwire sim inject crash --worker 0; echo old > out',
      'tfwire handle fetch 1 --session $H -o out; echo $?; cat out',
    ]);
    expect(stdout).toBe('4\nold\n');
  });

  test('an interrupted session open leaves no session on the other', async () => {
    const { stdout } = await script([
      'tfwire sim inject hang --worker 1; tfwire session open --handle mine & pid=$!',
      'until tfwire sim log | grep -q CreateContext; do :; done; kill $pid; wait $pid; echo $?',
      'tfwire session list --worker 0 --format json',
    ]);
    expect(stdout).toBe('143\n');
  });

  test('a temporary session whose context times out is closed', async () => {
    const { stdout } = await script([
      'tfwire sim inject hang --method CreateContext; tfwire heartbeat --timeout 2s >&2; echo $?',
      'tfwire session list --format json',
    ]);
    expect(stdout).toBe('5\n');
  });
});
