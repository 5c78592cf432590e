import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeNpyArrays } from '../../src/tensor/formats/npy/npy-read.ts';
import { encodeNpy } from '../../src/tensor/formats/npy/npy-write.ts';
import { anyTensor, decodeNpy, make, meaning, npy, SEEDED, valuesOf } from './support.ts';

describe('reading', () => {
  test.each([
    ['big-endian', npy("'>i2'", '(2,)', '0100 fffe'), 'int16[2]', [256, -2]],
    ['big-endian complex', npy("'>c8'", '()', '3f800000 40000000'), 'complex64[]', [1, 2]],
    [
      'Fortran order',
      npy("'|u1'", '(2, 3)', '01 04 02 05 03 06', { fortran: 'True' }),
      'uint8[2,3]',
      [1, 2, 3, 4, 5, 6],
    ],
    ['version 3', npy("'|b1'", '(1,)', '01', { major: 3 }), 'bool[1]', [1]],
    ['Python 2 sizes', npy("'|i1'", '(1L, 1L)', 'ff'), 'int8[1,1]', [-1]],
    ['padded bytes', npy("'|S3'", '(2,)', '610062 630000'), 'string[2]', ['a\0b', 'c']],
    ['code points', npy("'>U2'", '()', '000000e9 00000000'), 'string[]', ['\xc3\xa9']],
  ])('%s', (_, file, spec, values) => expect(meaning(decodeNpy(file))).toEqual([spec, values]));

  test('several arrays saved to one file', () => {
    const file = Buffer.concat([npy("'|u1'", '()', '01'), npy("'|u1'", '(1,)', '02')]);
    expect([...decodeNpyArrays(file)].map(valuesOf)).toEqual([[1], [2]]);
  });

  test.each([
    ['object array', npy("'|O'", '(1,)', '80')],
    ["'<V2'", npy("'<V2'", '(0,)', '')],
    ['structured', npy("[('a', '<i4')]", '(0,)', '')],
    ["'<M8[s]'", npy("'<M8[s]'", '(0,)', '')],
    ['takes 4,000,000,000,000 bytes, but 1 follow', npy("'<f4'", '(1000000, 1000000)', '00')],
    ['takes 1 byte, but 2 follow', npy("'|u1'", '()', '01 0a')],
    ["no usable 'shape'", npy("'<f4'", '(-1,)', '')],
    ['version 4.0', npy("'<f4'", '(0,)', '', { major: 4 })],
    ['inside its header', npy("'<f4'", '(0,)', '').subarray(0, 30)],
    ['U+D800', npy("'<U1'", '()', '00d80000')],
  ])('refuses with "%s"', (words, file) => expect(() => decodeNpy(file)).toThrow(words));
});

describe('writing', () => {
  test('gives the header that the format describes', () => {
    const [header, data] = encodeNpy(make('[1.5]', 'bfloat16')).map((piece) => Buffer.from(piece));
    const fields = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }";
    expect(header.toString('latin1')).toBe(`\x93NUMPY\x01\x00v\x00${fields.padEnd(117)}\n`);
    expect(data.toString('hex')).toBe('0000c03f');
  });

  test('changes no value, or else refuses', () => {
    fc.assert(
      fc.property(anyTensor, (tensor) => {
        if (tensor.ends && valuesOf(tensor).some((text) => text.endsWith('\0'))) {
          expect(() => encodeNpy(tensor)).toThrow('ends in a NUL');
          return;
        }
        const loaded = decodeNpy(Buffer.concat(encodeNpy(tensor)));
        expect([loaded.shape, valuesOf(loaded)]).toEqual([tensor.shape, valuesOf(tensor)]);
      }),
      SEEDED,
    );
  });
});
