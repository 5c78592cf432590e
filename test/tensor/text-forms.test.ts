import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dtypeByName } from '../../src/tensor/core/dtype.ts';
import { convertTensor } from '../../src/tensor/core/fit.ts';
import { fromStrings } from '../../src/tensor/core/tensor.ts';
import { tensorFromJson } from '../../src/tensor/formats/json/read-json.ts';
import { anyTensor, jsonOf, make, meaning, SEEDED, valuesOf } from './support.ts';

const inputError = (words) => expect.objectContaining({ kind: 'input', message: expect.stringContaining(words) });

describe('JSON', () => {
  test.each([
    ['[0.1, -0.0, nan, -inf]', 'float32', '[4],"values":[0.1,-0.0,"NaN","-Infinity"]'],
    ['[[-9223372036854775808]]', 'int64', '[1,1],"values":[["-9223372036854775808"]]'],
    ['0.1', 'bfloat16', '[],"values":0.100097656'],
    ['[1+2j]', 'complex64', '[1],"values":[[1,2]]'],
    ['[[], []]', 'bool', '[2,0],"values":[[],[]]'],
    [String.raw`["\ufeffé\u009b", b'\xff']`, 'string', '[2],"values":["\ufeffé\\u009b",{"base64":"/w=="}]'],
  ])('%s as %s', (text, dtype, rest) => expect(jsonOf(make(text, dtype))).toBe(`{"dtype":"${dtype}","shape":${rest}}`));

  test('any tensor reads back, as a whole and as bare values', () => {
    fc.assert(
      fc.property(anyTensor, (tensor) => {
        const text = jsonOf(tensor);
        expect(meaning(tensorFromJson(JSON.parse(text)))).toEqual(meaning(tensor));
        const values = text.slice(text.indexOf('"values":') + 9, -1);
        expect(meaning(make(values, tensor.dtype.name, tensor.shape))).toEqual(meaning(tensor));
      }),
      SEEDED,
    );
  });

  test('strings longer than the output buffer are whole', () => {
    const [text, binary] = [`a${'日本'.repeat(50_000)}`, Buffer.alloc(200_000, 0xfe)];
    const { values } = JSON.parse(jsonOf(fromStrings([2], [Buffer.from(text), binary])));
    expect(values).toEqual([text, { base64: binary.toString('base64') }]);
  });

  test('a tensor that would be endless is refused', () => {
    expect(() => jsonOf(make('[]', 'int8', [2 ** 40, 0]))).toThrow('limit of 2 GiB');
  });

  test.each([
    ['null', '"dtype"'],
    ['{"dtype":"flot","shape":[],"values":1}', 'not a dtype'],
    ['{"dtype":"int8","shape":[3],"values":[1,2]}', 'nested as [2], but "shape" calls for [3]'],
    ['{"dtype":"int64","shape":[],"values":9007199254740993}', 'quoted in JSON'],
    ['{"dtype":"float32","shape":[1],"values":[null]}', 'null'],
    ['{"dtype":"string","shape":[],"values":{"base64":"!!"}}', 'not base64'],
  ])('%s is refused', (text, words) => expect(() => tensorFromJson(JSON.parse(text))).toThrow(inputError(words)));
});

describe('written values', () => {
  test.each([
    ['[[1,2],[3,4]]', 'int32[2,2]', [1, 2, 3, 4]],
    ['[[1. 2.]\r\n [3. 4.]]\r\n\r\n', 'float32[2,2]', [1, 2, 3, 4]],
    ['1, 2\n3, 4\n', 'int32[2,2]', [1, 2, 3, 4]],
    ['1 -2', 'int32[2]', [1, -2]],
    ['(7,)', 'int32[1]', [7]],
    ['[2147483648, 9007199254740993]', 'int64[2]', [2147483648n, 9007199254740993n]],
    ['18446744073709551615', 'uint64[]', [2n ** 64n - 1n]],
    ['[1, "NaN"]', 'float32[2]', [1, NaN]],
    ['[1. +2.j  0. -1.5j (3+0j)]', 'complex128[3]', [1, 2, 0, -1.5, 3, 0]],
    ['[ True False]', 'bool[2]', [1, 0]],
    [String.raw`[b'a\x00' "12"]`, 'string[2]', ['a\0', '12']],
    ['[]', 'float32[0]', []],
    ['array([1, 2], dtype=uint8)', 'uint8[2]', [1, 2]],
    ['array([], shape=(0, 3), dtype=int8)', 'int8[0,3]', []],
    ['[np.float16(1.5), np.float16(2.0)]', 'float16[2]', [1.5, 2]],
    ['tf.Tensor(\n[[1 2]], shape=(1, 2), dtype=int16)', 'int16[1,2]', [1, 2]],
    ['<tf.Tensor: shape=(), dtype=float64, numpy=2.5>', 'float64[]', [2.5]],
  ])('%j', (text, spec, values) => expect(meaning(make(text))).toEqual([spec, values]));

  test('a shape rearranges values, repeats one, or says that pairs are not complex', () => {
    expect(meaning(make('1 2 3 4', 'int8', [2, 2]))).toEqual(['int8[2,2]', [1, 2, 3, 4]]);
    expect(valuesOf(make('5', 'int8', [3]))).toEqual([5, 5, 5]);
    expect(meaning(make('[1, 2]', 'complex64'))).toEqual(['complex64[]', [1, 2]]);
    expect(valuesOf(make('[1, 2]', 'complex64', [2]))).toEqual([1, 0, 2, 0]);
    expect(() => make('1 2', 'int8', [3])).toThrow(inputError('takes 3 values, not 2'));
  });

  test.each([
    ['[[0, 1], [256, 3]]', 'uint8', '256 at [1,0] does not fit uint8: the range is 0 to 255'],
    ['8', 'int4', '-8 to 7'],
    ['9223372036854775808', 'int64', 'does not fit int64'],
    ['1.5', 'int32', 'not a whole number'],
    ['nan', 'int32', 'not a whole number'],
    ['2', 'bool', '0 to 1'],
    ['true', 'float32', 'not a number'],
    ['65520', 'float16', 'the largest is 65504'],
    ['inf', 'float8_e4m3fn', 'no infinity'],
    ['7', 'float4_e2m1fn', 'the largest is 6'],
    ['nan', 'float4_e2m1fn', 'no NaN'],
    ['2', 'int2', '-2 to 1'],
    ['1e999', 'float64', 'too large'],
    ['1j', 'float32', 'imaginary'],
    ['12', 'string', 'quotes'],
    [String.raw`"\ud800"`, 'string', 'surrogate'],
    ['"abc"', 'resource', 'not a ResourceHandleProto'],
    ['[[1, 2],\n [3]]', 'int32', 'line 2, column 4: the lists are ragged: entry [1] has 1 entry'],
    ['[1, [2]]', 'int32', 'entry [1] is a list'],
    ['1 2\n3\n4 5', 'int32', 'line 2, column 2: the lists are ragged: this line has 1 entry'],
    ['[1 2 ... 9]', 'int32', 'found "..."'],
    ['[1,000]', 'int32', 'starts with a zero'],
    ['[1, 2', 'int32', 'wanted "]"'],
    ['[1,,2]', 'int32', 'found ","'],
    ['1-2', 'int32', 'found "1-2"'],
    [' ', 'int32', 'no values'],
    ['['.repeat(10_000), 'int32', 'limit of 254'],
    ['array('.repeat(10_000), 'int32', 'limit of 300'],
  ])('refusal %#', (text, dtype, words) => expect(() => make(text, dtype)).toThrow(inputError(words)));

  test('a tensor changes dtype only where every value fits', () => {
    const convert = (text, from, to) => valuesOf(convertTensor(make(text, from), dtypeByName(to)));
    expect(convert('[1e18, -2]', 'float64', 'int64')).toEqual([10n ** 18n, -2n]);
    expect(convert('[true, false]', 'bool', 'float16')).toEqual([1, 0]);
    expect(() => convert('[1, -1]', 'int64', 'uint8')).toThrow(inputError('-1 at [1]'));
  });
});
