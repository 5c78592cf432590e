import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { parseSignature } from '../../../src/rpc/signature.ts';
import { RandomSources, stepSource, trainingSource } from '../../../src/sim/produce/generated.ts';
import { DTYPES } from '../../../src/tensor/core/dtype.ts';
import { elementsOf } from '../../../src/tensor/core/elements.ts';

const HERE = { seed: 1, worker: 0, core: 0 };
const random = (specs, place = HERE, sources = new RandomSources()) => sources.of(parseSignature(specs), place);
const digest = ({ data }) => createHash('sha1').update(data).digest('hex');
const TPU_DTYPES = DTYPES.filter(({ onTpu }) => onTpu).map(({ name }) => name);

test.each(TPU_DTYPES)('random %s is finite, varied and of the right size, drawn or cut from a pool', (name) => {
  for (const tensor of random(`${name}[8,8],${name}[300],${name}[0]`).item(0)) {
    const count = tensor.shape.reduce((a, b) => a * b);
    const values = Array.from(elementsOf(tensor), Number);
    expect(tensor.data.length).toBe(count * tensor.dtype.byteSize);
    expect(values.every(Number.isFinite)).toBe(true);
    expect(new Set(values).size).toBeGreaterThanOrEqual(Math.min(count, 2));
  }
});

test.each(TPU_DTYPES)('a step fill of %s is the step in every element', (name) => {
  const [tensor] = stepSource(parseSignature(`${name}[3]`)).item(6);
  const element = { bool: [1], complex64: [6, 0], int2: [-2], uint2: [2] }[name] ?? [6];
  expect(Array.from(elementsOf(tensor), Number)).toEqual([...element, ...element, ...element]);
});

test('random floats have mean 0 and deviation 1', () => {
  const values = elementsOf(random('float64[200000]').item(0)[0]);
  expect(values.reduce((sum, value) => sum + value) / values.length).toBeCloseTo(0, 1);
  expect(values.reduce((sum, value) => sum + value * value, 0) / values.length).toBeCloseTo(1, 1);
});

test.each(['float32[4]', 'float32[1000]'])('%s differs with every seed, worker, core, step and place', (spec) => {
  const digests = [];
  for (const seed of [0, 1, 2 ** 32]) {
    const sources = new RandomSources();
    for (let unit = 0; unit < 32; unit++) {
      const source = random(`${spec},${spec}`, { seed, worker: unit >> 3, core: unit & 7 }, sources);
      for (let step = 0; step < 50; step++) digests.push(...source.item(step).map(digest));
    }
  }
  expect(new Set(digests).size).toBe(digests.length);
});

test('an item does not depend on what was made before it', () => {
  const sources = new RandomSources();
  random('float32[500000]', { ...HERE, core: 1 }, sources).item(0);
  const after = random('float32[100],int32[2]', HERE, sources);
  after.item(8);
  expect(after.item(7).map(digest)).toEqual(random('float32[100],int32[2]').item(7).map(digest));
});

test('large items share their memory', () => {
  const source = random('float32[262144]');
  expect(source.item(0)[0].data.buffer).toBe(source.item(1)[0].data.buffer);
});

test.each([0, 1, 2, 3])('with seed %i the demo counts its steps, its loss falls and its accuracy rises', (seed) => {
  const source = trainingSource({ ...HERE, seed });
  const column = (index) => [0, 1, 2, 3, 4].map((step) => Number(elementsOf(source.item(step)[index])[0]));
  expect(column(0)).toEqual([0, 1, 2, 3, 4]);
  expect(column(1)).toEqual(column(1).sort((a, b) => b - a));
  expect(column(2)).toEqual(column(2).sort((a, b) => a - b));
});
