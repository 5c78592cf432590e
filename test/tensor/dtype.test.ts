import { describe, expect, test } from 'vitest';
import { DataType } from '../../src/schema/generated/messages.ts';
import { DTYPES, dtypeById, dtypeByName } from '../../src/tensor/core/dtype.ts';
import { fromElements } from '../../src/tensor/core/elements.ts';
import { formatSpec, parseShape, parseSpecs } from '../../src/tensor/core/spec.ts';
import { valuesOf } from './support.ts';

test('the table has every DataType but DT_INVALID and the references, under its enum name', () => {
  const real = Object.entries(DataType).filter(([name]) => name !== 'DT_INVALID' && !name.endsWith('_REF'));
  expect(DTYPES).toHaveLength(real.length);
  for (const [name, id] of real) expect(dtypeByName(name)).toBe(dtypeById(id));
});

test('a dtype goes by the names people know, and a misspelling gets a suggestion', () => {
  const names = ['float', 'tf.float32', 'np.float32', 'FLOAT32', 'half', 'tf.dtypes.experimental.int4'];
  expect(names.map((name) => dtypeByName(name).id)).toEqual([1, 1, 1, 1, 19, 29]);
  expect(() => dtypeByName('flaot32')).toThrow(
    expect.objectContaining({ kind: 'usage', hint: 'did you mean float32?' }),
  );
});

describe('shapes', () => {
  test.each(['2,3', '[2, 3]', '(2,3,)', '2x3'])('%s', (text) => expect(parseShape(text)).toEqual([2, 3]));
  test.each(['', '[]', '()'])('"%s" is a scalar', (text) => expect(parseShape(text)).toEqual([]));
  test.each(['-1', '2,,3', '2.5', '?', '[2', ',', '4294967296,4294967296'])('%s is refused', (text) => {
    expect(() => parseShape(text)).toThrow(expect.objectContaining({ kind: 'usage' }));
  });
  test('a tuple', () => {
    expect(parseSpecs('float[2,3], int64[],bool').map(formatSpec)).toEqual(['float32[2,3]', 'int64[]', 'bool[]']);
  });
});

describe('casting', () => {
  const cast = (name, values) => valuesOf(fromElements(dtypeByName(name), [values.length], values));

  test.each([
    ['float16', 65504, 2 ** -24],
    ['bfloat16', (2 - 2 ** -7) * 2 ** 127, 2 ** -133],
    ['float8_e5m2', 57344, 2 ** -16],
    ['float8_e4m3fn', 448, 2 ** -9],
    ['float8_e4m3fnuz', 240, 2 ** -10],
    ['float8_e4m3b11fnuz', 30, 2 ** -13],
    ['float8_e5m2fnuz', 57344, 2 ** -17],
    ['float4_e2m1fn', 6, 0.5],
  ])('%s has its published range, and rounds to the nearest with ties to even', (name, largest, smallest) => {
    const { narrow } = dtypeByName(name);
    const rising = [...new Set(narrow.values())].filter((value) => value > 0 && value < Infinity);
    expect([rising[0], rising.at(-1)]).toEqual([smallest, largest]);
    const wrong = [0, ...rising.slice(0, -1)].filter((value, bits) => {
      const tie = (value + rising[bits]) / 2;
      const found = [value, tie * (1 - 1e-12), tie, tie * (1 + 1e-12)].map(narrow.encode);
      return String(found) !== String([bits, bits, bits + (bits % 2), bits + 1]);
    });
    expect(wrong).toEqual([]);
  });

  test('overflow is infinite where there is an infinity, else NaN, else the largest value', () => {
    expect(cast('float16', [65520, -1e300, -1e-30, Infinity])).toEqual([Infinity, -Infinity, -0, Infinity]);
    expect(cast('float8_e4m3fn', [464, 465, -Infinity])).toEqual([448, NaN, NaN]);
    expect(cast('float8_e5m2fnuz', [-0, -1e-30, -1e6])).toEqual([0, 0, NaN]);
    expect(cast('float4_e2m1fn', [5, 100, -Infinity])).toEqual([4, 6, -6]);
  });

  test('integers lose their fraction and wrap', () => {
    expect(cast('uint8', [305, -1, 2.9, 2n ** 60n + 7n])).toEqual([49, 255, 2, 7]);
    expect(cast('int4', [7, 8, -1.5])).toEqual([7, -8, -1]);
    expect([cast('int2', [1, 2, -1]), cast('uint2', [3, 5])]).toEqual([
      [1, -2, -1],
      [3, 1],
    ]);
    expect(cast('int64', [-2.5, 2n ** 63n])).toEqual([-2n, -(2n ** 63n)]);
    expect(cast('bool', [0, -0, 0.1, NaN, 256n])).toEqual([0, 0, 1, 1, 1]);
  });

  test('a 64-bit integer is rounded to float32 once', () => {
    const justPastTie = 2n ** 60n + 2n ** 36n + 1n;
    expect(cast('float32', [justPastTie, -justPastTie])).toEqual([2 ** 60 + 2 ** 37, -(2 ** 60 + 2 ** 37)]);
  });
});
