// Ops that depend on how the simulator was started: on its storage directory, or on its seed.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../../../../src/index.ts';
import { tempDir, tfwire } from '../../../support/cli.ts';
import { until } from '../../../support/until.ts';
import * as m from '../messages.ts';
import { openContext, reach } from '../workers.ts';

async function startWith(settings) {
  const cluster = await startCluster({ outfeed: 'none', ...settings });
  onTestFinished(() => cluster.stop());
  return openContext(await reach(cluster.targets[0].replace('grpc://', '')));
}

const strings = (...texts) => ({
  dtype: m.DT_STRING,
  tensorShape: m.shapeOf([texts.length]),
  stringVal: texts.map((text) => Buffer.from(text)),
});
const FLOAT = { dtypes: m.types(m.DT_FLOAT) };
const save = (prefix, values = [1, 2], slice = '') =>
  m.op(-1, 'SaveV2', [m.bytes(prefix), strings('w'), strings(slice), m.floats(values)], FLOAT);
const restore = (prefix, slice = '') => m.op(-1, 'RestoreV2', [m.bytes(prefix), strings('w'), strings(slice)], FLOAT);
const merge = (parts, prefix) => m.op(-1, 'MergeV2Checkpoints', [strings(...parts), m.bytes(prefix)]);
const createWriter = (directory, suffix = '') =>
  m.op(-1, 'CreateSummaryFileWriter', [
    m.handle(1),
    m.bytes(directory),
    m.int32s([1], []),
    m.int32s([1], []),
    m.bytes(suffix),
  ]);
const WRITER = m.op(1, 'SummaryWriter', [], { shared_name: m.text('writer') });

/** A storage directory, and beside it one whose name starts the same and which holds a checkpoint. */
async function startWithNeighbour() {
  const top = tempDir();
  const [storage, outside] = [join(top, 'store'), join(top, 'store2')];
  for (const directory of [storage, outside]) mkdirSync(directory);
  await (await startWith({ storage: outside })).run(save(join(outside, 'kept')));
  const context = await startWith({ storage });
  await context.run(WRITER);
  return { storage, outside, context };
}

describe('file ops', () => {
  test('name the flag when there is no storage', async () => {
    const [context, directory] = [await startWith({}), tempDir()];
    const prefix = join(directory, 'a');
    await context.run(WRITER);
    for (const item of [save(prefix), restore(prefix), merge([prefix], prefix), createWriter(directory)]) {
      await expect(context.run(item)).rejects.toThrow(/^PERMISSION_DENIED.*--storage DIR/);
    }
    expect(readdirSync(directory)).toEqual([]);
  });

  test('touch nothing outside it, by any path or link', async () => {
    const { storage, outside, context } = await startWithNeighbour();
    const before = readdirSync(outside).map((name) => [name, readFileSync(join(outside, name))]);
    symlinkSync(outside, join(storage, 'link'));
    symlinkSync(join(outside, 'new'), join(storage, 'dangling'));
    for (const name of readdirSync(outside)) symlinkSync(join(outside, name), join(storage, name));
    await context.run(save(join(storage, 'own')));

    const directories = [
      outside,
      `file://${outside}`,
      ...['../store2', 'link', 'absent/../link', 'link/../store2', 'dangling'].map((way) => `${storage}/${way}`),
    ];
    const prefixes = [
      ...directories.map((directory) => `${directory}/kept`),
      join(storage, 'kept'),
      storage,
      'gs://bucket/kept',
    ];
    const items = [
      ...prefixes.flatMap((prefix) => [
        save(prefix),
        restore(prefix),
        merge([prefix], join(storage, 'merged')),
        merge([join(storage, 'own')], prefix),
      ]),
      ...directories.map((directory) => createWriter(directory)),
      createWriter(storage, '/../../store2/events'),
    ];
    for (const item of items) await expect(context.run(item)).rejects.toThrow(/^PERMISSION_DENIED.*--storage/);
    expect(readdirSync(outside).map((name) => [name, readFileSync(join(outside, name))])).toEqual(before);
    expect(await context.values(restore(join(storage, 'own')))).toEqual([[1, 2]]);
  });

  test('follow links that stay inside, and merge the slices of shards', async () => {
    const storage = tempDir();
    mkdirSync(join(storage, 'real'));
    symlinkSync('real', join(storage, 'link'));
    const [first, second, whole] = ['link/temp/0', 'link/temp/1', 'real/model'].map((path) => join(storage, path));
    const context = await startWith({ storage });
    await context.run(save(first, [1, 2], '5 0,2'), save(second, [3, 4, 5], '5 2,3'), merge([first, second], whole));
    expect(readdirSync(join(storage, 'real'))).toEqual([
      'model.data-00000-of-00002',
      'model.data-00001-of-00002',
      'model.index',
    ]);
    expect(await context.values(restore(whole, '5 1,3'))).toEqual([[2, 3, 4]]);
    await expect(context.run(restore(whole, '5 4,2'))).rejects.toThrow('INVALID_ARGUMENT');
    await expect(context.run(merge([first], whole))).rejects.toThrow('INVALID_ARGUMENT');
    await expect(context.run(restore(first))).rejects.toThrow('NOT_FOUND');
    await expect(context.run(save(`${whole}.index/a`))).rejects.toThrow('FAILED_PRECONDITION');
    writeFileSync(`${whole}.data-00000-of-00002`, 'damaged!');
    await expect(context.run(restore(whole))).rejects.toThrow('DATA_LOSS');
  });

  test('write each summary at once, until the writer is closed', async () => {
    const storage = tempDir();
    const context = await startWith({ storage });
    const write = m.op(-1, 'WriteScalarSummary', [
      m.handle(1),
      { dtype: m.DT_INT64, int64Val: [7] },
      m.bytes('loss'),
      m.floats([0.5], []),
    ]);
    await context.run(WRITER, createWriter(join(storage, 'logs')), createWriter(join(storage, 'again')), write);
    const [file] = readdirSync(join(storage, 'logs'));
    const { stdout } = await tfwire(['decode', 'Event', join(storage, 'logs', file), '--format', 'json']);
    expect(JSON.parse(stdout.trim().split('\n')[1])).toMatchObject({
      step: '7',
      summary: { value: [{ tag: 'loss', simpleValue: 0.5 }] },
    });
    expect(existsSync(join(storage, 'again'))).toBe(false);
    await expect(context.run(m.op(-1, 'CloseSummaryWriter', [m.handle(1)]), write)).rejects.toThrow('NOT_FOUND');
  });
});

test("a random op follows the cluster's seed, unless it has its own", async () => {
  const uniform = (attrs) => m.op(-1, 'RandomUniform', [m.int32s([3])], { dtype: m.type(m.DT_FLOAT), ...attrs });
  const draws = async (seed) => {
    const context = await startWith({ seed });
    return [
      await context.values(uniform()),
      await context.values(uniform()),
      await context.values(uniform({ seed2: { i: 5 } })),
    ];
  };
  const [first, again, other] = [await draws(1), await draws(1), await draws(2)];
  expect(again).toEqual(first);
  expect(first[1]).not.toEqual(first[0]);
  expect(other[0]).not.toEqual(first[0]);
  expect(other[2]).toEqual(first[2]);
});

test.each([
  ['a broadcast', 'Tile', [m.floats([1]), m.int32s([2 ** 30])], /tensors of up to 1 GiB/],
  ['an empty tensor with a huge axis', 'Softmax', [m.floats([], [2 ** 40, 0])], /tensors of up to 1 GiB/],
  ['a list', 'Unique', [m.int32s([1], [2 ** 23])], /4,194,304 indices or strings/],
  [
    'a string',
    'ReduceJoin',
    [{ ...m.bytes('x'.repeat(2 ** 16)), tensorShape: m.shapeOf([2 ** 13]) }, m.int32s([0])],
    /256 MiB of strings/,
  ],
])('a few bytes cannot ask for %s that is too large', async (_, name, inputs, limit) => {
  const refusal = await (await startWith({})).run(m.op(1, name, inputs)).catch(({ message }) => message);
  expect(refusal).toMatch(/^RESOURCE_EXHAUSTED/);
  expect(refusal).toMatch(limit);
});

test('a pattern that backtracks without end is stopped', async () => {
  const match = m.op(-1, 'RegexFullMatch', [m.bytes(`${'a'.repeat(64)}!`), m.bytes('(a+)+')]);
  await expect((await startWith({})).run(match)).rejects.toThrow(/^RESOURCE_EXHAUSTED.*\(a\+\)\+ took longer/);
});

const WIDE_MATRIX = { dtype: m.DT_INT64, tensorShape: m.shapeOf([2048, 2048]), int64Val: [3] };

test.each([
  ['MatMul', [WIDE_MATRIX, WIDE_MATRIX], {}],
  ['TruncatedNormal', [m.int32s([2 ** 27])], { dtype: m.type(m.DT_FLOAT) }],
])('a worker answers during a long %s, and cancelling ends it', async (name, inputs, attrs) => {
  const context = await startWith({});
  const cancel = new AbortController();
  const running = context.enqueue([m.op(1, name, inputs, attrs)], { signal: cancel.signal }).catch(String);
  const why = () => context.fetch(m.handle(1)).catch(String);
  await until(async () => (await why()).includes('not finished'));
  cancel.abort();
  await running;
  await until(async () => (await why()).includes('failed'));
});
