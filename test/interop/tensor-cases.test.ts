// Compares our reading of a TensorProto with TensorFlow's own, live and in recorded cases.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TfwireError } from '../../src/base/error.ts';
import { DTYPES } from '../../src/tensor/core/dtype.ts';
import { elementsOf } from '../../src/tensor/core/elements.ts';
import { contentOf, elementCount, stringsOf } from '../../src/tensor/core/tensor.ts';
import { decodeTensor, encodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { jsonLines, start, tfwire } from '../support/cli.ts';
import { anyTensor, proto } from '../tensor/support.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const SAMPLE = { seed: Number(process.env.TFWIRE_SEED ?? 1), numRuns: Number(process.env.TFWIRE_CASES ?? 3000) };

/** TensorFlow 2.19 has the dtypes up to DT_UINT4. */
const isInPeer = ({ id }) => id <= 30;
const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const list = (entry) => fc.array(entry, { maxLength: 7 });
const int32 = fc.oneof(fc.integer(), fc.integer({ min: -300, max: 300 }));

const LISTS = {
  floatVal: list(fc.float()),
  doubleVal: list(fc.double()),
  scomplexVal: list(fc.float()),
  dcomplexVal: list(fc.double()),
  intVal: list(int32),
  halfVal: list(int32),
  uint32Val: list(fc.nat(2 ** 32 - 1)),
  int64Val: list(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String)),
  uint64Val: list(fc.bigInt(0n, 2n ** 64n - 1n).map(String)),
  boolVal: list(fc.boolean()),
  float8Val: fc.uint8Array({ maxLength: 7 }),
  stringVal: list(fc.uint8Array()),
  resourceHandleVal: list(fc.record({ name: fc.string(), hashCode: fc.integer({ min: 1 }) }, { requiredKeys: [] })),
  // TensorFlow takes only the variant types that it has a decoder for.
  variantVal: list(fc.constant({ typeName: 'int', metadata: Buffer.from('abcd') })),
};

const usually = (usual, ...odd) =>
  fc.oneof({ arbitrary: usual, weight: 12 }, { arbitrary: fc.constantFrom(...odd), weight: 1 });

/** Messages that no careful writer would make: any lists, content of nearly the right size, odd dtypes and shapes. */
const carelessProto = fc
  .tuple(
    usually(
      fc.constantFrom(...DTYPES.filter(isInPeer)),
      ...[0, 34, 101, 107, 120, -1].map((id) => ({ id, byteSize: 4 })),
    ),
    usually(fc.array(fc.nat(4), { maxLength: 3 }), [-1], [0, -2], [2 ** 32, 2 ** 31, 0], new Array(255).fill(1)),
    usually(fc.constant(0), -1, 1),
  )
  .chain(([{ id, byteSize }, shape, slip]) => {
    const length = Math.max(0, (elementCount(shape) * (byteSize || 1) || 3) + slip);
    const contents = [255, 2, 1, 0].map((max) => fc.uint8Array({ minLength: length, maxLength: length, max }));
    const fields = fc.record({ ...LISTS, tensorContent: fc.oneof(...contents) }, { requiredKeys: [] });
    return fc.tuple(fields, fc.boolean()).map(([{ tensorContent, ...lists }, hasContent]) => {
      return proto(id, shape, hasContent ? { ...lists, tensorContent } : lists);
    });
  });

function ourReading(message) {
  let tensor: ReturnType<typeof decodeTensor>;
  try {
    tensor = decodeTensor(message);
  } catch (error) {
    if (error instanceof TfwireError) return null;
    throw error;
  }
  const found = { dtype: tensor.dtype.name, shape: tensor.shape };
  if (tensor.dtype.message) return { ...found, content: base64(contentOf(tensor)) };
  return tensor.ends
    ? { ...found, strings: stringsOf(tensor).map(base64) }
    : { ...found, values: [...elementsOf(tensor)] };
}

test('TensorFlow accepts, refuses and reads what we do, in careless messages and in those we write', async () => {
  const everyPattern = DTYPES.filter((dtype) => dtype.narrow && isInPeer(dtype)).map(({ id, byteSize, storage }) => {
    const patterns = storage.from({ length: 256 ** byteSize }, (_, bits) => bits);
    return proto(id, [patterns.length], { tensorContent: new Uint8Array(patterns.buffer) });
  });
  const messages = [
    ...fc.sample(carelessProto, SAMPLE),
    ...fc
      .sample(anyTensor, SAMPLE)
      .filter(({ dtype }) => isInPeer(dtype))
      .map(encodeTensor),
    ...everyPattern,
  ];
  const script = fileURLToPath(new URL('tensor-cases.py', import.meta.url));
  const input = `${messages.map(base64).join('\n')}\n`;
  const { status, stdout, stderr } = await start(PYTHON, [script], { input, env: TENSORFLOW_ENV }).done;
  expect(status, stderr.slice(-2000)).toBe(0);
  const readings = jsonLines(stdout).map(({ reading }) => reading);
  expect(readings).toHaveLength(messages.length);
  readings.forEach((reading, index) => {
    const values = reading?.values?.map(/^u?int64$/.test(reading.dtype) ? BigInt : Number);
    expect(ourReading(messages[index]), base64(messages[index])).toEqual(reading && { ...reading, values });
  });
});

describe('recorded cases, through the command', () => {
  const cases = jsonLines(readFileSync(new URL('tensor-cases.jsonl', import.meta.url), 'utf8'));
  const fromPython = (text) => Number(text.replace('inf', 'Infinity'));

  test.each(cases)('$name', async ({ proto: message, invalid, dtype, shape, raw, strings, numpy, exact }) => {
    const show = (format) => tfwire(['tensor', 'show', '--format', format], { input: Buffer.from(message, 'base64') });
    const json = await show('json');
    expect(json.status, json.stderr).toBe(invalid ? 3 : 0);
    if (invalid) return;
    const tensor = JSON.parse(json.stdout);
    const values = [tensor.values].flat(Infinity);
    expect(tensor).toMatchObject({ dtype, shape });
    if (numpy) expect((await show('values')).stdout).toBe(`${numpy}\n`);
    if (raw !== undefined) expect(base64((await show('raw')).bytes)).toBe(raw);
    if (strings) expect(values.map((each) => each.base64 ?? base64(each))).toEqual(strings);
    if (exact) expect(values.map(dtype.includes('float') ? Math.fround : Number)).toEqual(exact.map(fromPython));
  });
});
