// Tensors in files that TensorFlow has just written, and checkpoints of ours that TensorFlow must read.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { codec } from '../../src/schema/codec.ts';
import { parseSlice, sliceTensor } from '../../src/tensor/core/slice.ts';
import { contentOf, stringsOf } from '../../src/tensor/core/tensor.ts';
import { Checkpoint } from '../../src/tensor/formats/checkpoint/read.ts';
import { WHOLE_AXIS } from '../../src/tensor/formats/checkpoint/slices.ts';
import { encodeCheckpoint, mergeCheckpoints } from '../../src/tensor/formats/checkpoint/write.ts';
import { encodeSummary, histogramValue } from '../../src/tensor/formats/summary.ts';
import { decodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { jsonLines, start, tempDir, tfwire } from '../support/cli.ts';
import { decodeNpy } from '../tensor/support.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const cwd = tempDir();
let written;

async function tensorflow(...args) {
  const script = fileURLToPath(new URL('tensor-files.py', import.meta.url));
  const { status, stdout, stderr } = await start(PYTHON, [script, ...args], { env: TENSORFLOW_ENV }).done;
  expect(status, stderr.slice(-2000)).toBe(0);
  return JSON.parse(stdout);
}

async function tensor(...args) {
  const result = await tfwire(['tensor', ...args], { cwd });
  expect(result.status, result.stderr).toBe(0);
  return result;
}

function described(tensor) {
  const parts = tensor.ends ? stringsOf(tensor) : [contentOf(tensor)];
  return {
    dtype: tensor.dtype.name,
    shape: tensor.shape,
    bytes: parts.map((part) => Buffer.from(part).toString('base64')),
  };
}

const asNpy = async (...args) => described(decodeNpy((await tensor('show', ...args, '--format', 'npy')).bytes));

beforeAll(async () => {
  written = await tensorflow('write', cwd);
});

test.each(['objects/ckpt-1', 'sharded/model-7', 'many'])('every tensor of the checkpoint %s', (prefix) => {
  const checkpoint = new Checkpoint(join(cwd, prefix));
  const tensors = checkpoint.names().map((name) => [name, checkpoint.read(name)]);
  const plain = tensors.filter(([, each]) => each.dtype.kind !== 'variant');
  expect(Object.fromEntries(plain.map(([name, each]) => [name, described(each)]))).toEqual(written.checkpoints[prefix]);
});

test.each(['frozen.pb', 'frozen.pbtxt', 'saved', 'saved/variables/variables', 'plain.npz', 'packed.npz'])(
  'one weight of %s, as .npy',
  async (path) => expect(await asNpy(path, '--name', 'proj')).toEqual(written.proj),
);

test.each(['sharded', 'sharded/model-7', 'sharded/model-7.index'])('a partitioned variable of %s', async (path) => {
  expect(await asNpy(path, '--name', 'columns')).toEqual(written.checkpoints['sharded/model-7'].columns);
});

test("a constant in a SavedModel's function, and a narrow float that numpy saved without its type", async () => {
  expect((await tensor('show', 'saved', '--name', 'scale', '--format', 'values')).stdout).toBe('[1.5 2.5 3.5]\n');
  expect(described(decodeTensor((await tensor('make', 'narrow.npy', '--dtype', 'bfloat16')).bytes))).toEqual(
    written.narrow,
  );
});

test.each(['tf1', 'tf2'])('the loss in the log directory %s, stacked, as CSV and as a plot', async (logs) => {
  expect(await asNpy(logs, '--name', 'loss', '--stack')).toEqual(written.losses);
  expect((await tensor('show', logs, '--name', 'loss', '--format', 'csv')).stdout).toMatch(
    /^step,loss\r\n0,2\r\n10,1\r\n/,
  );
  expect((await tensor('show', logs, '--name', 'loss', '--plot')).stdout).toContain('1 NaN from step 170');
  const [{ values }] = jsonLines((await tensor('show', logs, '--name', 'weights', '--format', 'json')).stdout);
  expect(values.reduce((sum, [, , count]) => sum + count, 0)).toBe(500);
});

test('the features of a compressed dataset', async () => {
  const rows = jsonLines((await tensor('list', 'examples.tfrecord', '--format', 'json')).stdout);
  expect(rows.map((row) => Object.values(row).join())).toEqual([
    'label,int64,1,4',
    'point,float32,2,4',
    'word,string,1,4',
  ]);
});

test('our histogram is that of HistogramSummary', () => {
  const histogramIn = (summary) => codec('tensorflow.Summary').decode(summary).value[0].histo;
  const ours = encodeSummary([histogramValue('weights', decodeNpy(readFileSync(join(cwd, 'sample.npy'))))]);
  expect(histogramIn(ours)).toEqual(histogramIn(readFileSync(join(cwd, 'histogram.pb'))));
});

test('TensorFlow reads the checkpoints that we write and merge', async () => {
  const save = (name, tensors) => {
    for (const { path, bytes } of encodeCheckpoint(join(cwd, name), tensors)) writeFileSync(path, bytes);
    return new Checkpoint(join(cwd, name));
  };
  const copies = ['objects/ckpt-1', 'many'].map((prefix, index) => {
    const source = new Checkpoint(join(cwd, prefix));
    const tensors = Object.keys(written.checkpoints[prefix]).map((name) => ({ name, tensor: source.read(name) }));
    return save(`copy${index}`, tensors).prefix;
  });
  const rows = new Checkpoint(join(cwd, 'sharded/model-7')).read('rows');
  const parts = [
    [0, 70],
    [70, 8500],
    [8570, 430],
  ].map(([start, length]) => {
    const slice = { fullShape: rows.shape, extents: [{ start, length }, WHOLE_AXIS] };
    return save(`part${start}`, [
      { name: 'rows', tensor: sliceTensor(rows, parseSlice(`${start}:${start + length}`)), slice },
    ]);
  });
  const { moves, index } = mergeCheckpoints(join(cwd, 'merged'), [save('empty', []), ...parts]);
  for (const { from, to } of moves) renameSync(from, to);
  writeFileSync(index.path, index.bytes);
  const { checkpoints } = written;
  expect(await tensorflow('read', ...copies, join(cwd, 'merged'))).toEqual([
    checkpoints['objects/ckpt-1'],
    checkpoints.many,
    { rows: checkpoints['sharded/model-7'].rows },
  ]);
});
