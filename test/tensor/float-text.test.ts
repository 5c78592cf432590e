import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatFloat32 } from '../../src/tensor/core/float-text.ts';
import { float32Digits } from '../../src/tensor/core/shortest.ts';

const textOf = (value) => formatFloat32(Math.fround(value));

test.each(['0', '-0', '1', '0.1', '-1.5', '16777216', '0.000001', '1e-7', '1e+21', '3.4028235e+38', '1e-45'])(
  '%s is written as itself',
  (text) => expect(textOf(Number(text))).toBe(text),
);

test('text reads back, no shorter text does, and the layout is that of a JavaScript number', () => {
  const anyFloat = fc.oneof(
    fc.nat(0x7f7fffff).map((bits) => new Float32Array(Int32Array.of(bits).buffer)[0]),
    fc
      .tuple(fc.nat(99_999), fc.integer({ min: -12, max: 6 }))
      .map(([digits, exponent]) => Math.fround(digits * 10 ** exponent)),
  );
  fc.assert(
    fc.property(anyFloat, (value) => {
      const text = textOf(value);
      const { length } = String(float32Digits(value).digits);
      const isShortest = length === 1 || Math.fround(Number(value.toPrecision(length - 1))) !== value;
      return Math.fround(Number(text)) === value && String(Number(text)) === text && isShortest;
    }),
    { seed: 20, numRuns: 20_000 },
  );
});

test('a float whose shortest digits go wrong through a double is written with one more', () => {
  const value = new Float32Array(Int32Array.of(0x15ae43fd).buffer)[0];
  expect(float32Digits(value)).toEqual({ digits: 7038531, exponent: -32 });
  expect(Math.fround(7.038531e-26)).not.toBe(value);
  expect(Math.fround(Number(textOf(value)))).toBe(value);
});
