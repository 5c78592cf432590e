import { expect, test } from 'vitest';
import { stringsOf } from '../../src/tensor/core/tensor.ts';
import { decodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { int, join, len } from '../proto/binary/wire.ts';

test.each([300, 2000])('a list of %i strings of every length is read whole, below a megabyte and above', (count) => {
  const text = Buffer.from(Array.from({ length: 2 * count }, (_, index) => index % 251));
  const strings = Array.from({ length: count }, (_, index) => text.subarray(index, 2 * index));
  const bytes = join(int(1, 7), len(2, len(2, int(1, count))), ...strings.map((each) => len(8, each)));
  const read = stringsOf(decodeTensor(bytes));
  expect(strings.filter((each, index) => !each.equals(read[index]))).toEqual([]);
});
