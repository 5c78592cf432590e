import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSlice, sliceTensor } from '../../src/tensor/core/slice.ts';
import { contentOf, fromContent, storedCount } from '../../src/tensor/core/tensor.ts';
import { decodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { anyTensor, make, meaning, proto, SEEDED } from './support.ts';

const matrix = make('[[1, 2, 3], [4, 5, 6]]');
const slice = (tensor, text) => sliceTensor(tensor, parseSlice(text));

test.each([
  ['0,:2', 'int32[2]', [1, 2]],
  ['-1', 'int32[3]', [4, 5, 6]],
  ['[1, 1]', 'int32[]', [5]],
  ['..., ::-2', 'int32[2,2]', [3, 1, 6, 4]],
  [':99,5:', 'int32[2,0]', []],
])('%s', (text, spec, values) => expect(meaning(slice(matrix, text))).toEqual([spec, values]));

test.each([
  ['2', 'index 2 is outside axis 0 of int32[2,3]'],
  ['0,0,0', 'names 3 axes'],
  ['::0', 'step cannot be 0'],
  ['...,...', 'more than one'],
  ['a', 'neither an index nor a range'],
])('%s is a usage error', (text, words) => {
  expect(() => slice(matrix, text)).toThrow(
    expect.objectContaining({ kind: 'usage', message: expect.stringContaining(words) }),
  );
});

test('a slice of a huge repeating tensor is not expanded', () => {
  const huge = decodeTensor(proto('int32', [1e9, 1e9], { intVal: [1, 2, 3, 4] }));
  expect(['::2,::2', '1:,::-1', ':,0'].map((text) => storedCount(slice(huge, text)))).toEqual([3, 1, 2]);
  expect(meaning(slice(huge, ':2,1:4'))).toEqual(['int32[2,3]', [2, 3, 4, 4, 4, 4]]);
});

test('a repeating tensor slices as its expansion does', () => {
  const bound = fc.option(fc.integer({ min: -6, max: 6 }), { nil: '', freq: 2 });
  const range = fc.tuple(bound, bound, fc.constantFrom(1, 2, -1, -2)).map((parts) => parts.join(':'));
  fc.assert(
    fc.property(anyTensor, fc.array(range, { minLength: 3, maxLength: 3 }), (tensor, ranges) => {
      const text = [...ranges.slice(0, tensor.shape.length), '...'].join(',');
      const whole = fromContent(tensor.dtype, tensor.shape, contentOf(tensor));
      expect(meaning(slice(tensor, text))).toEqual(meaning(slice(whole, text)));
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});
