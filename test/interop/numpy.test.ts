// Compares printing, slicing, statistics and .npy files with real numpy. TFWIRE_SEED and TFWIRE_CASES widen the search.
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { DTYPES } from '../../src/tensor/core/dtype.ts';
import { elementsOf } from '../../src/tensor/core/elements.ts';
import { float16Digits, float32Digits } from '../../src/tensor/core/shortest.ts';
import { parseSlice, sliceTensor } from '../../src/tensor/core/slice.ts';
import { formatSpec } from '../../src/tensor/core/spec.ts';
import { statisticsOf } from '../../src/tensor/core/statistics.ts';
import { contentOf, fromContent } from '../../src/tensor/core/tensor.ts';
import { formatValues } from '../../src/tensor/display/values.ts';
import { encodeNpy } from '../../src/tensor/formats/npy/npy-write.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { jsonLines, start } from '../support/cli.ts';
import { decodeNpy } from '../tensor/support.ts';
import { PYTHON } from './support/peers.ts';

const SEED = process.env.TFWIRE_SEED ?? '1';
const CASES = Number(process.env.TFWIRE_CASES ?? 1500);

async function numpy(job, count = CASES, input = undefined) {
  const script = fileURLToPath(new URL('numpy_peer.py', import.meta.url));
  const { status, stdout, stderr } = await start(PYTHON, [script, job, SEED, String(count)], { input }).done;
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  const cases = jsonLines(stdout);
  expect(cases).toHaveLength(count);
  return cases;
}

const read = (npy) => decodeNpy(Buffer.from(npy, 'base64'));
const written = (tensor) => Buffer.concat(encodeNpy(tensor)).toString('base64');
const exactly = (tensor) => `${formatSpec(tensor)} ${Buffer.from(contentOf(tensor)).toString('hex')}`;
/** Tells -0 from 0, but no NaN from another. */
const byValue = (tensor) =>
  tensor.ends
    ? exactly(tensor)
    : `${formatSpec(tensor)} ${Array.from(elementsOf(tensor), (x) => (Object.is(x, -0) ? '-0' : x))}`;

test('values print as array2string does, from files of every version, byte order and memory order', async () => {
  for (const { npy, text, options } of await numpy('printing', 3 * CASES)) {
    expect(formatValues(read(npy), options), `${npy.slice(0, 400)} ${JSON.stringify(options)}`).toBe(text);
  }
});

test('the shortest digits of float32 and float16 are those numpy finds', async () => {
  const [{ float32, float16 }] = await numpy('digits', 1);
  const differs = (digitsOf) => (each) => {
    const { digits, exponent } = digitsOf(each[0]);
    return Number(`${digits}e${exponent}`) !== Number(each[1]);
  };
  expect(float32.filter(differs(float32Digits))).toEqual([]);
  expect(float16.filter(differs(float16Digits))).toEqual([]);
});

test('slices take what numpy takes', async () => {
  for (const { npy, slice, result } of await numpy('slicing')) {
    expect(exactly(sliceTensor(read(npy), parseSlice(slice))), slice).toBe(exactly(read(result)));
  }
});

test('what numpy and Python print reads back', async () => {
  for (const { npy, forms } of await numpy('literals', Math.ceil(CASES / 2))) {
    const tensor = read(npy);
    // Python leaves out a real part of zero, and with it the sign of that zero.
    const key = (each) =>
      tensor.dtype.kind === 'complex' ? byValue(each).replace(/-0(?![.\d])/g, '0') : byValue(each);
    for (const form of forms) expect(key(parseTensorValues(form, tensor.dtype)), form).toBe(key(tensor));
  }
});

test('statistics agree with numpy in extended precision', async () => {
  for (const { npy, spread, counts } of await numpy('statistics')) {
    const found = statisticsOf(read(npy));
    expect(found).toMatchObject(counts);
    expect([Number(found.spread.min) + 0, Number(found.spread.max) + 0]).toEqual([spread.min + 0, spread.max + 0]);
    const slack = Math.max(-spread.min, spread.max) * 1e-13 + Number.MIN_VALUE;
    expect(Math.abs(Number(found.spread.mean) - spread.mean), npy).toBeLessThanOrEqual(slack);
    expect(Math.abs(found.spread.deviation - spread.deviation), npy).toBeLessThanOrEqual(
      slack + 1e-9 * spread.deviation,
    );
  }
});

test('numpy loads every file we write, and finds the same values', async () => {
  const patterns = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const everyDType = DTYPES.filter(({ byteSize, kind }) => byteSize > 0 && kind !== 'bool').map((dtype) =>
    fromContent(dtype, [2, 128 / dtype.byteSize], patterns),
  );
  const tensors = [...everyDType, ...(await numpy('slicing', 500)).map(({ npy }) => read(npy))];
  const loaded = await numpy('load', tensors.length, tensors.map(written).join('\n'));
  tensors.forEach((tensor, index) => {
    const { dtype, npy } = loaded[index];
    if (!tensor.ends) expect(dtype).toBe(tensor.dtype.numpy);
    expect(byValue(read(npy))).toBe(byValue(tensor).replace(tensor.dtype.name, tensor.dtype.numpy));
  });
});
