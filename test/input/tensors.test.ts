import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { FRAME_FORMATS } from '../../src/input/frames/read.ts';
import { inputOf } from '../../src/input/source.ts';
import { holdsOnlyTensors, readTensors } from '../../src/input/tensors.ts';
import { parseMessage } from '../../src/proto/encode/parse-message.ts';
import { builtInType } from '../../src/schema/type-source.ts';
import { dtypeByName } from '../../src/tensor/core/dtype.ts';
import { formatSpec } from '../../src/tensor/core/spec.ts';
import { encodeCheckpoint } from '../../src/tensor/formats/checkpoint/write.ts';
import { tempDir } from '../support/cli.ts';
import { eventFile, make, npy, valuesOf } from '../tensor/support.ts';

async function all(sources, { dtype, ...options } = {}) {
  const [found, notices] = [[], []];
  const notify = (message) => notices.push(message);
  const reading = { keepDigits: true, notify, dtype: dtype && dtypeByName(dtype), ...options };
  for await (const each of readTensors(sources, reading)) found.push(each);
  const lines = found.map(({ name, tensor }) => `${name} ${formatSpec(tensor)} ${valuesOf(tensor)}`.trim());
  return { found, lines, notices: notices.join('\n') };
}

const read = (data, options?) => all([inputOf('in', data)], options);

function directoryOf(files) {
  const root = tempDir();
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), bytes);
  }
  return root;
}

const SEVEN = 'dtype: DT_INT32 int_val: 7';
const PAIR = npy("'<i2'", '(2,)', '0100 0200');
const json = (values) => ({ dtype: 'int8', shape: [], values });
const archive = Buffer.from(zipSync({ 'ba.npy': npy("'|u1'", '()', '09'), 'a.npy': PAIR }, { level: 0 }));

test.each([
  ['[8 3]', 'int32[2] 8,3'],
  ['[8, 3, 56, 7]', 'int32[4] 8,3,56,7'],
  ['8,3,56,7', 'int32[4] 8,3,56,7'],
  ['tf.Tensor([8 3 56 7], shape=(4,), dtype=uint8)', 'uint8[4] 8,3,56,7'],
  ['<tf.Tensor: shape=(), dtype=float16, numpy=0.5>', 'float16[] 0.5'],
  ['array([123.45678901])', 'float64[1] 123.45678901'],
  ['[.5, .25]', 'float32[2] 0.5,0.25'],
  ['[[1700000000.25, 1e-50]]', 'float64[1,2] 1700000000.25,1e-50'],
  ['[16777217, 0.5]', 'float64[2] 16777217,0.5'],
  ['np.float32(1.5)', 'float32[] 1.5'],
  ['[np.float16(1.5), np.float16(2.0)]', 'float16[2] 1.5,2'],
  ['[np.True_, np.False_]', 'bool[2] 1,0'],
  ['tf.constant(1, shape=(2, 2))', 'int32[2,2] 1,1,1,1'],
  [
    'tf.Tensor(16777217, shape=(), dtype=int64)\ntf.Tensor(\n[[2.5]], shape=(1, 1), dtype=float32)',
    'int64[] 16777217',
    'float32[1,1] 2.5',
  ],
  ["array([0.5]) tf.Tensor(b'a', shape=(), dtype=string)", 'float64[1] 0.5', 'string[] a'],
  ["{'loss': np.float32(0.5), 'n': array([1, 2])}", 'loss float32[] 0.5', 'n int64[2] 1,2'],
  [
    '[<tf.Tensor: shape=(), dtype=int8, numpy=1>, <tf.Tensor: shape=(1,), dtype=bool, numpy=array([ True])>]',
    'int8[] 1',
    'bool[1] 1',
  ],
  ["<tf.Variable 'w:0' shape=(1,) dtype=float32, numpy=array([2.], dtype=float32)>", 'w:0 float32[1] 2'],
  ['[12:00:01] INFO loss=tf.Tensor(0.5, shape=(), dtype=float32) so far', 'loss float32[] 0.5'],
  ['I0102 op.cc:7] got Tensor<type: float shape: [2,2] values: [1 2.5][-3 4e+02]>', 'float32[2,2] 1,2.5,-3,400'],
  ['Tensor<type: bool shape: [2] values: 1 0>', 'bool[2] 1,0'],
  ['Tensor<type: complex64 shape: [2] values: (1,2) (3,-4)>', 'complex64[2] 1,2,3,-4'],
  ['Tensor<type: string shape: [] values: a b\\001>', 'string[] a b\x01'],
  ['Tensor<type: int64 shape: [0] values: >', 'int64[0]'],
  ['["a", "b"]', 'string[2] a,b'],
  ["tf.Tensor(b'\\x08\\x038\\x07', shape=(), dtype=string)", 'int32[] 7'],
  ['[0x08, 0x03, 0x38, 0x07]', 'int32[] 7'],
  ['08 03 38 07', 'int32[] 7'],
  ['[1234] reply: CAM4Bw==', 'int32[] 7'],
  ['"1","2.5"\r\n"3","4"\r\n\r\n', 'float32[2,2] 1,2.5,3,4'],
  ['"1"\n"2"\n', 'int32[2] 1,2'],
  ['1;2\n3;4', 'int32[2,2] 1,2,3,4'],
  ['sep=;\r\n1,5;2\r\n3;-4,25\r\n', 'float32[2,2] 1.5,2,3,-4.25'],
  ['\t1\t2\r\n\t3\t4\r\n', 'int32[2,2] 1,2,3,4'],
  ['1, 2,\n3, 4', 'int32[2,2] 1,2,3,4'],
  ['step,loss\n0,0.5\n1,NaN\n', 'float32[2,2] 0,0.5,1,NaN'],
  ['value[0],value[1]\r\n1,2\r\n3,4\r\n', 'int32[2,2] 1,2,3,4'],
  ['Run 7\n\nstep,loss\n1,2\n', 'int32[2] 1,2'],
  [`\`\`\`json\n${JSON.stringify(json(1))}\n\`\`\`\n`, 'int8[] 1'],
  ['value\r\n1\r\n2\r\n', 'int32[2] 1,2'],
  ['# x y\n1.000000000000000000e+00 2.5\n3 4\n', 'float32[2,2] 1,2.5,3,4'],
  [Buffer.from('\ufeff1\t2\r\n', 'utf16le'), 'int32[2] 1,2'],
  [`\ufeff${JSON.stringify(json(1), null, 2)}\r\n${JSON.stringify(json(2))}\r\n`, 'int8[] 1', 'int8[] 2'],
  [JSON.stringify([json(1), json(2)], null, 1), 'int8[] 1', 'int8[] 2'],
  [JSON.stringify({ step: '3', summary: { value: [{ tag: 'a"}', tensor: json(1) }] } }), 'a"} int8[] 1'],
  [
    JSON.stringify({ worker: 0, device: 0, seq: 0, tensors: [json(1), json(2)] }),
    'tensors[0] int8[] 1',
    'tensors[1] int8[] 2',
  ],
  ['{"dtype":"DT_INT32","tensorShape":{"dim":[{"size":"1","name":"values"}]},"intVal":[4]}', 'int32[1] 4'],
  [SEVEN, 'int32[] 7'],
  [`tensor { ${SEVEN} }`, 'tensor int32[] 7'],
  [`name: "c" op: "Const" attr { key: "value" value { tensor { ${SEVEN} } } }`, 'c int32[] 7'],
  [`node { name: "c" attr { key: "k" value { tensor { ${SEVEN} } } } }`, 'node[0].attr["k"].tensor int32[] 7'],
  [`outputs { key: "odds" value { ${SEVEN} } } model_spec { name: "m" }`, 'odds int32[] 7'],
  [`queue { operation { op_inputs { tensor { ${SEVEN} } } } }`, 'queue[0].operation.op_inputs[0].tensor int32[] 7'],
  [
    'features { feature { key: "é" value { int64_list { value: [-1, 9007199254740993] } } } }',
    'é int64[2] -1,9007199254740993',
  ],
  [
    'feature_lists { feature_list { key: "f" value { feature { float_list { value: 1 } } feature { float_list {} } } } }',
    'f float32[1] 1',
    'f float32[0]',
  ],
  ['1,5\t2,5\n3,5\t4\n', 'float32[2,2] 1.5,2.5,3.5,4'],
  ['"1,5","2,25"\r\n', 'float32[2] 1.5,2.25'],
  ['sep=;\nloss\n1,5\n2\n', 'float32[2] 1.5,2'],
  ['1,2\n3,4\n,\n,\n', 'int32[2,2] 1,2,3,4'],
  [',a,b\n0,5,6\n1,7,8\n', 'int32[2,2] 5,6,7,8'],
  [',0,1\n0,5,6\n1,7,8\n', 'int32[2,2] 5,6,7,8'],
  ['[array([16777217.]), array([0.5, 1], dtype=float32)]', 'float64[1] 16777217', 'float32[2] 0.5,1'],
  ['<Variable path=dense/kernel, shape=(2, 1), dtype=float16, value=[[1.]\n [3.]]>', 'dense/kernel float16[2,1] 1,3'],
  ['<tf.Tensor: id=5, shape=(1,), dtype=int8, numpy=array([1], dtype=int8)>', 'int8[1] 1'],
  ["array([1, 2], dtype='>i2')", 'int16[2] 1,2'],
  ['np.array([0.1], dtype=float)', 'float64[1] 0.1'],
  ['tf.constant([1, 2], tf.int8, name="c")', 'int8[2] 1,2'],
  ['Array(1.5, dtype=float32, weak_type=True)', 'float32[] 1.5'],
  ['  x = np.array(items) + tf.constant(n)\nnp.int8(1)', 'int8[] 1'],
  ['np.False_', 'bool[] 0'],
  ['>>> np.array([1, 2]) + 1\narray([2, 3])', 'int64[2] 2,3'],
  ['In [3]: x\nOut[3]: [1, 2]', 'int32[2] 1,2'],
  ["WARNING <tf.Variable 'v:0' shape=(2,) dtype=float32>\nLoss: np.float32(2.0)", 'Loss float32[] 2'],
  ['\x1b[32mtf.Tensor([1 2], shape=(2,), dtype=int8)\x1b[0m', 'int8[2] 1,2'],
  ['web-1  | tf.Tensor(\nweb-1  | [[1]\nweb-1  |  [3]], shape=(2, 1), dtype=int8)', 'int8[2,1] 1,3'],
  ['{"level": "info", "msg": "x=tf.Tensor(\\n[[1]\\n [3]], shape=(2, 1), dtype=int8)"}\n', 'x int8[2,1] 1,3'],
  ['INFO [123] [0.5] logits: [[1. 2.]\n [3. 4.]]', 'logits float32[2,2] 1,2,3,4'],
  ['{"predictions": [[0.25, 0.75]]}', 'predictions float32[1,2] 0.25,0.75'],
  ["{'loss': [0.5, 0.25], 'epoch': [1, 2]}", 'loss float32[2] 0.5,0.25', 'epoch int32[2] 1,2'],
  ['Tensor<type: int64 shape: [2,2,2] values: [[0 1][2 3]][[4 5][6 7]]>', 'int64[2,2,2] 0,1,2,3,4,5,6,7'],
  ['Tensor<type: string shape: [3] values: [x]  y>', 'string[3] [x],,y'],
  ['Tensor<type: string shape: [2,1] values: [a b][c]>', 'string[2,1] a b,c'],
  [JSON.stringify({ outputs: { odds: json(1) }, modelSpec: { name: 'm' } }), 'odds int8[] 1'],
  [
    JSON.stringify({
      step: '3',
      summary: {
        value: [
          { tag: 'a', simpleValue: 2 },
          { tag: 'b', tensor: json(1) },
        ],
      },
    }),
    'a float32[] 2',
    'b int8[] 1',
  ],
  // As TensorFlow 2.21 reads and writes its three newest dtypes.
  ['081f1204120208043a0c01ffffffffffffffffff0107', 'int2[4] 1,-1,-1,-1'],
  ['081f120412020804220401ff1302', 'int2[4] 1,-1,-1,-2'],
  ['08201204120208043a0c01ffffffffffffffffff0107', 'uint2[4] 1,3,3,3'],
  ['0820120412020804220401ff1302', 'uint2[4] 1,3,3,2'],
  ['0821120412020804920103010f02', 'float4_e2m1fn[4] 0.5,-6,1,1'],
  ['08211204120208042204010f0300', 'float4_e2m1fn[4] 0.5,-6,1.5,0'],
  [gzipSync(PAIR), 'int16[2] 1,2'],
  [PAIR.toString('base64'), 'int16[2] 1,2'],
  [archive, 'ba uint8[] 9', 'a int16[2] 1,2'],
])('reads %#: %s', async (data, ...lines) => expect((await read(data)).lines).toEqual(lines));

test.each([
  ['[8 3 56 7]', { from: 'decimal' }, 'int32[] 7'],
  ['tf.Tensor([8 3 56 7], shape=(4,), dtype=uint8)', { from: 'decimal' }, 'int32[] 7'],
  ['00002040000040bf0000c0420000803f', { dtype: 'float32' }, 'float32[4] 2.5,-0.75,96,1'],
  [Buffer.alloc(10), { dtype: 'int16', shape: [1, 5] }, 'int16[1,5] 0,0,0,0,0'],
  [Buffer.from('080312003807', 'hex'), { dtype: 'float16' }, 'float16[] 7'],
  [npy("'<V2'", '(2,)', '003f 40c0'), { dtype: 'bfloat16' }, 'bfloat16[2] 0.5,-3'],
  ['"1","2"', { dtype: 'string' }, 'string[2] 1,2'],
  ['"CAM4Bw=="', { preferValues: true }, 'string[] CAM4Bw=='],
  ['"[[1,2]]"', { preferValues: true }, 'string[] [[1,2]]'],
  [SEVEN, { preferValues: true }, 'int32[] 7'],
  ['run,step,loss\r\neval,0,0.5\r\neval,1,2\r\n', { name: 'loss' }, 'loss float32[2] 0.5,2'],
  ['step,w[0],w[1]\n0,1,2\n1,3,4\n', { name: 'w' }, 'w int32[2,2] 1,2,3,4'],
  ['w=array([1, ..., 9])\nloss=np.float32(2.0)', { name: 'loss' }, 'loss float32[] 2'],
  [Buffer.from('0a0e0a046f646473120608031200380712030a016d', 'hex'), { dtype: 'int8' }, 'odds int8[] 7'],
  [archive, { name: 'a' }, 'a int16[2] 1,2'],
])('reads %#: %s with %j', async (data, options, line) => expect((await read(data, options)).lines).toEqual([line]));

test.each([
  ['[8 3]', {}, '--from decimal'],
  ['dtype: DT_INT32 tensor_shape { dim { size: 3 } } int_val: [1, 2]', {}, 'repeats the last'],
  ['dtype: DT_INT32 int_val: [1, 2]', {}, 'takes the first 1'],
  ['[0.123456789]', { keepDigits: false }, 'float32 rounds'],
  ['a,b\n1,2', {}, 'heading'],
  ['1,5;2,5', {}, 'decimal marks'],
  [Buffer.alloc(8), { dtype: 'int8' }, 'bare int8 elements'],
])('says of %j what it did', async (data, options, words) =>
  expect((await read(data, options)).notices).toContain(words),
);

test.each([
  ['1\t\t3\n4\t\t6\n', {}, 'line 1, cell 2: the cell is empty'],
  ['1\t2\t\n\t5\t6\n', {}, 'line 2, cell 1: the cell is empty'],
  ['#N/A,2\n3,4\n', {}, '"#N/A" is not a number'],
  ['NA\n3\n4\n', {}, '"NA" is not a number'],
  ['a,b\n1,\n2,\n', {}, 'line 2, cell 2: the cell is empty'],
  ['1,2\n3\n', {}, 'line 2, cell 1: the lists are ragged'],
  ['loss\r\n1,5\r\n2\r\n', {}, '1,5 may be two numbers, or one with a decimal comma'],
  ['1,2\n,\n3,4\n', {}, 'line 2, cell 1: the cell is empty'],
  ['x\n1\n""\n2\n', {}, 'line 3, cell 1: the cell is empty'],
  ['x,y\n,\n1,2\n', {}, 'line 2, cell 1: the cell is empty'],
  ['Tensor<type: string shape: [2] values: a b c>', {}, 'does not show where each string'],
  ['Tensor<type: int64 shape: [2,2,2] values: [[0 1][2...]]...>', {}, 'left out values'],
  ['Tensor<type: complex128 shape: [1] values: ?>', {}, 'left out values'],
  ['Tensor("x:0", shape=(2,), dtype=float32)', {}, 'symbolic'],
  ['<tf.RaggedTensor [[1], [2, 3]]>', {}, 'ragged'],
  ['w  float64[2]  0.5 to 1.5  mean 1  std 0.5\n[0.5 1.5]\n', {}, 'display for people'],
  ['dtype: DT_FLOT float_val: [0.5, 1.5]', {}, 'DT_FLOT'],
  ['1,000;2,000\n', {}, '"1,000" is not a number'],
  ['1,2\n3,\u200b4\n', {}, 'U+200B'],
  ['[1, \u22122]', {}, 'U+2212'],
  ['[9007199254740993, 0.5]', {}, 'no dtype holds both'],
  ['[np.int64(16777217), np.float32(2.5)]', {}, 'both int64 and float32'],
  ['tf.Tensor([1], shape=(3,), dtype=int32)', { shape: [1] }, 'takes 3 values, but 1 came'],
  ['tf.Tensor([[1 2]], shape=(2, 1), dtype=int32)', {}, 'nested as [1,2]'],
  ['Tensor<type: int32 shape: [3] values: 4 9>', {}, 'takes 3 values, but 2 came'],
  ['Tensor<type: int32 shape: [9] values: 4 9 2...>', {}, 'left out values'],
  ['0000204000', { dtype: 'float32' }, 'not a whole number of float32'],
  ['no, thanks', { dtype: 'uint8' }, 'in'],
  ['abcd', { dtype: 'uint8', preferValues: true }, 'wanted a value'],
  [`${JSON.stringify(json(1))}\n{"dtype":"int8",`, {}, 'line 2: not JSON'],
  ['node { name: "x" op: "NoOp" }', {}, 'holds no tensor'],
  [
    Buffer.from(archive.toString('latin1').replace('\x01\x00\x02\x00PK', '\x01\x00\x03\x00PK'), 'latin1'),
    {},
    'a.npy does not match',
  ],
  [archive.subarray(0, -30), {}, 'cut short'],
])('refuses %#: %s', async (data, options, words) => {
  await expect(read(data, options)).rejects.toMatchObject({ kind: 'input', message: expect.stringContaining(words) });
});

describe('a log', () => {
  const LINES =
    'starting up\nw=<tf.Tensor: shape=(2, 1), dtype=int8, numpy=\narray([[1],\n       [2]],\n      dtype=int8)>\n';
  /** Comes `size` bytes at a time. */
  const trickle = (text, size) => ({
    ...inputOf('in', text),
    *chunks() {
      for (let at = 0; at < text.length; at += size) yield Buffer.from(text.slice(at, at + size));
    },
  });

  test.each([1, 7, 64])('gives the same tensors and line numbers in chunks of %i', async (size) => {
    expect((await all([trickle(LINES.repeat(2), size)])).lines).toEqual(['w int8[2,1] 1,2', 'w int8[2,1] 1,2']);
    await expect(all([trickle(`${LINES}array([1,\n`, size)])).rejects.toThrow('line 7, column 1: wanted "]"');
  });

  test('may hold a very long string', async () => {
    expect((await read(`it said\n"${'a\\n'.repeat(5_000_000)}" np.int8(1)`)).lines).toEqual(['int8[] 1']);
  });

  test('may say a great deal before its first tensor', async () => {
    expect((await read('loading the data\n'.repeat(20_000) + LINES)).lines).toEqual(['w int8[2,1] 1,2']);
  });
});

test("an event file's graph gives its constants when they are listed, or when no summary is wanted", async () => {
  const constant = (name) => `node { name: "${name}" attr { key: "value" value { tensor { ${SEVEN} } } } }`;
  const graphDef = parseMessage(builtInType('tensorflow.GraphDef'), constant('w') + constant('loss'));
  const event = parseMessage(
    builtInType('tensorflow.Event'),
    JSON.stringify({ graphDef: Buffer.from(graphDef).toString('base64') }),
  );
  const log = Buffer.concat([FRAME_FORMATS.tfrecord.frame(event), eventFile([[1, { loss: 2 }]])].flat());
  expect((await read(log)).lines).toEqual(['loss float32[] 2']);
  expect((await read(log, { name: 'loss' })).lines).toEqual(['loss float32[] 2']);
  expect((await read(log, { name: 'w' })).lines).toEqual(['w int32[] 7']);
  expect((await read(log, { withGraphs: true })).lines).toEqual(['loss float32[] 2', 'w int32[] 7', 'loss int32[] 7']);
});

describe('a directory', () => {
  test('of logs gives each tensor its run and step, and suggests a name', async () => {
    const root = directoryOf({
      'eval/events.out.tfevents.1': eventFile([[5, { loss: 3 }]]),
      'train/events.out.tfevents.1': eventFile([
        [0, { loss: 2, 'loss/l2': 9 }],
        [1, { other: 0 }],
        [2, { loss: 1 }],
      ]),
      'train/events.out.tfevents.2': '',
    });
    const { found } = await all([root], { name: 'loss' });
    expect(found.map(({ run, step }) => `${run} ${step}`)).toEqual(['eval 5', 'train 0', 'train 2']);
    await expect(all([root], { name: 'lsos' })).rejects.toMatchObject({
      kind: 'usage',
      hint: expect.stringContaining('loss'),
    });
    expect(holdsOnlyTensors(root)).toBe(false);
  });

  test('of logs is read to its end before a cut file is reported', async () => {
    const root = directoryOf({
      'events.out.tfevents.1': eventFile([
        [1, { loss: 3 }],
        [2, { loss: 2 }],
      ]).subarray(0, -5),
      'events.out.tfevents.2': eventFile([[3, { loss: 1 }]]),
    });
    const steps = [];
    const reading = async () => {
      for await (const { step } of readTensors([root])) steps.push(step);
    };
    await expect(reading()).rejects.toThrow('tfevents.1');
    expect(steps).toEqual([1, 3]);
  });

  test('of a dataset is read without its metadata', async () => {
    const records = FRAME_FORMATS.tfrecord.frame(Buffer.from('08033807', 'hex'));
    const root = directoryOf({
      'dataset_info.json': '{"name": "x"}',
      'x.tfrecord-00000-of-00001': Buffer.concat([records].flat()),
    });
    expect((await all([root])).found.map(({ tensor }) => valuesOf(tensor))).toEqual([[7]]);
  });

  test('of drained arrays gives each its place', async () => {
    const root = directoryOf({
      'worker1-device2-seq000003-0.npy': PAIR,
      'worker1-device2-seq000003-1.npy': PAIR,
      'notes.txt': 'x',
    });
    expect((await all([root])).found.map(({ item }) => item)).toEqual(
      [0, 1].map((index) => ({ worker: 1, device: 2, seq: 3, index })),
    );
    expect(holdsOnlyTensors(root)).toBe(true);
  });

  test('of checkpoints gives the one that its state file names', async () => {
    const saved = (prefix, value) =>
      encodeCheckpoint(prefix, [{ name: 'w/.ATTRIBUTES/VARIABLE_VALUE', tensor: make(value) }]);
    const files = [...saved('ckpt-2', '2'), ...saved('ckpt-10', '10')].map(({ path, bytes }) => [path, bytes]);
    const valueIn = async (more) =>
      valuesOf((await all([directoryOf(Object.fromEntries([...files, ...more]))], { name: 'w' })).found[0].tensor);
    expect(await valueIn([])).toEqual([10]);
    expect(await valueIn([['checkpoint', 'model_checkpoint_path: "/elsewhere/ckpt-2"\n']])).toEqual([2]);
  });
});
