import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NO_COLOR } from '../../src/base/palette.ts';
import { hasNaN } from '../../src/tensor/core/statistics.ts';
import { contentOf, fromContent } from '../../src/tensor/core/tensor.ts';
import { formatHeatmap } from '../../src/tensor/display/heatmap.ts';
import { formatValues } from '../../src/tensor/display/values.ts';
import { decodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { anyTensor, formatSummary, make, proto, SEEDED } from './support.ts';

const range = (count) => JSON.stringify(Array.from({ length: count }, (_, index) => index));

describe('values, with the text that numpy 2.5 prints', () => {
  test.each([
    ['[[1.5, 2], [3, -4]]', 'float32', '[[ 1.5  2. ]\n [ 3.  -4. ]]'],
    ['[1e-5, 1]', 'float64', '[1.e-05 1.e+00]'],
    ['[0.5, nan, -inf]', 'float32', '[ 0.5  nan -inf]'],
    ['[1000, 0.1]', 'float16', '[1.e+03 1.e-01]'],
    ['[3.4028235e38, 7e-45]', 'float32', '[3.4028235e+38 7.0064923e-45]'],
    ['[0.001953125, 1]', 'float64', '[0.00195312 1.        ]'],
    ['[1+2j, -0.5-1.25j]', 'complex64', '[ 1. +2.j   -0.5-1.25j]'],
    ['[true, false]', 'bool', '[ True False]'],
    ['true', 'bool', 'True'],
    ['2', 'float32', '2.'],
    ['[[], []]', 'int32', '[]'],
    ['[[[1], [2]], [[3], [-4]]]', 'int8', '[[[ 1]\n  [ 2]]\n\n [[ 3]\n  [-4]]]'],
    [String.raw`["it's", "é\u001b"]`, 'string', String.raw`[b"it's" b'\xc3\xa9\x1b']`],
    [range(1001), 'int64', '[   0    1    2 ...  998  999 1000]'],
    ['[448, 0.5]', 'float8_e4m3fn', '[448.    0.5]'],
  ])('case %#', (text, dtype, printed) => expect(formatValues(make(text, dtype))).toBe(printed));

  test('options', () => {
    expect(formatValues(make('[0.125, 2.675]', 'float64'), { precision: 2 })).toBe('[0.12 2.67]');
    expect(formatValues(make(range(6)), { lineWidth: 8 })).toBe('[0 1 2\n 3 4 5]');
    expect(formatValues(make(range(1001)), { full: true }).match(/\d+/g)).toHaveLength(1001);
  });

  test('a constant with too many short axes to print is shown as one row', () => {
    expect(formatValues(make('1', 'int32', new Array(60).fill(2)))).toBe('[1 1 1 ... 1 1 1]');
    expect(() => formatValues(make('1', 'int32', [2 ** 40]), { full: true })).toThrow('limit of 2 GiB');
  });
});

test.each([
  ['[1, 2, 3, 3]', 'int32', '1 to 3  mean 2.25  std 0.829  ▅▅█'],
  ['[0, 0.25, 1, nan, -inf]', 'float32', '0 to 1  mean 0.417  std 0.425  █▁█▁▁▁▁▁▁█  1 NaN  1 -inf'],
  ['[1000.1, 1000.2]', 'float64', '1000.1 to 1000.2  mean 1000.15  std 0.05'],
  ['[1.5e308, 1.7e308]', 'float64', '1.5e+308 to 1.7e+308  mean 1.6e+308  std 1e+307'],
  ['[1e-310, 3e-310]', 'float64', '1e-310 to 3e-310  mean 2e-310  std 1e-310'],
  [
    `[${2n ** 64n - 3n}, ${2n ** 64n - 1n}]`,
    'uint64',
    `${2n ** 64n - 3n} to ${2n ** 64n - 1n}  mean ${2n ** 64n - 2n}  std 1`,
  ],
  ['[1700000000000, 1700000000400]', 'int64', '1700000000000 to 1700000000400  mean 1700000000200  std 200'],
  ['[3+4j, 1j]', 'complex64', 'abs 1 to 5  mean 3  std 2'],
  ['[0, -0.0]', 'float32', 'all zero'],
  ['[0.1, 0.1]', 'float16', 'all 0.1'],
  ['[nan, nan]', 'bfloat16', 'all NaN'],
  ['[inf, 0]', 'float32', '1 +inf  the rest zero'],
  ['[true, false, true]', 'bool', '2 true  1 false'],
  ['["a", "abc"]', 'string', '1 to 3 bytes each  4 B in all'],
  ['0.1', 'float32', '0.1'],
  ['1-2j', 'complex64', '1-2j'],
  ['[]', 'float32', 'empty'],
])('the summary of %s as %s', (text, dtype, facts) => {
  expect(formatSummary(make(text, dtype)).replace(/^\w+\[[\d,]*\] {2}/, '')).toBe(facts);
});

test('a huge shape is summarised from its short list', () => {
  const tensor = decodeTensor(proto('float32', [1e6, 1e6], { floatVal: [NaN, -1e6, 1] }));
  expect(formatSummary(tensor)).toBe('float32[1000000,1000000]  -1e+6 to 1  mean 1  std 1  ▂▁▁▁▁▁▁▁▁█  1 NaN');
  expect([hasNaN(tensor), hasNaN(make('[inf, 1]')), hasNaN(make('[1+nanj]'))]).toEqual([true, false, true]);
});

test('neither colour nor the way a tensor is stored changes the text', () => {
  const paint = (text) => `\x1b[1m${text}\x1b[0m`;
  const palette = { ...Object.fromEntries(Object.keys(NO_COLOR).map((key) => [key, paint])), enabled: true };
  fc.assert(
    fc.property(anyTensor, (tensor) => {
      const whole = fromContent(tensor.dtype, tensor.shape, Uint8Array.from(contentOf(tensor)));
      expect(stripVTControlCharacters(formatValues(tensor, { palette }))).toBe(formatValues(whole));
      expect(stripVTControlCharacters(formatSummary(tensor, { palette }))).toBe(formatSummary(tensor));
      expect(formatSummary(tensor)).not.toMatch(/undefined|Infinity|(mean|std) NaN/);
    }),
    SEEDED,
  );
});

describe('a heatmap', () => {
  test('shades from the least to the greatest, and marks NaN', () => {
    expect(formatHeatmap(make('[[0, 5, 10], [nan, 3, 7]]')).split('\n')).toEqual([
      '  0 1 2',
      '0 ··▒▒██',
      '1 ××░░▓▓',
      '',
      '  0 ···░░░▒▒▒▓▓▓███ 10  × NaN',
    ]);
  });

  test('of a huge constant is flat, and fits 80 columns', () => {
    const text = formatHeatmap(make('0.1', 'float32', [999_983, 1_000_003]));
    expect(Math.max(...text.split('\n').map((line) => line.length))).toBeLessThanOrEqual(80);
    expect(new Set(text.match(/[·░▒▓█]/g))).toEqual(new Set('▒'));
  });

  test('needs a matrix', () => {
    expect(() => formatHeatmap(make('1', 'int32', [2, 3, 4]))).toThrow(
      expect.objectContaining({ hint: 'pick one, as with --slice 0,:,:' }),
    );
  });
});

test('the preview of a long string stops between escapes', () => {
  expect(formatSummary(make(`b'${'\\x01'.repeat(60)}'`))).toMatch(/b'(\\x01)+\.\.\. {2}60 B$/);
});

test('values are the same wherever the output buffer fills', () => {
  const row = '[-1.5e-07+2.j nan-infj 3.25e+10+0.j]';
  const many = formatValues(make(`[${`${row} `.repeat(4000)}]`), { full: true, lineWidth: 200 }).split('\n');
  expect(many).toHaveLength(4000);
  expect(new Set(many.slice(1, -1)).size).toBe(1);
});
