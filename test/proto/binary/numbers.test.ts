import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Validation } from '../../../src/proto/binary/validation.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { builtInType } from '../../../src/schema/type-source.ts';
import { join, len, varint } from './wire.ts';

const TENSOR = builtInType('tensorflow.TensorProto');

/** Where a varint gains a byte, where a number gains a digit, and where a group of eight digits carries. */
const EDGES = [
  ...Array.from({ length: 65 }, (_, bits) => 2n ** BigInt(bits)),
  ...Array.from({ length: 20 }, (_, digits) => [1n, 7n, 1844n].map((lead) => lead * 10n ** BigInt(digits))).flat(),
].flatMap((edge) => [edge - 1n, edge, edge + 1n, -edge, -edge - 1n]);

test.each([
  ['int64_val', 10, (value) => BigInt.asIntN(64, value)],
  ['uint64_val', 17, (value) => BigInt.asUintN(64, value)],
  ['int_val', 7, (value) => BigInt.asIntN(32, value)],
  ['uint32_val', 16, (value) => BigInt.asUintN(32, value)],
])('a long %s list has the digits that BigInt gives', (name, number, narrow) => {
  const values = [...EDGES, ...fc.sample(fc.bigInt(0n, 2n ** 64n - 1n), { seed: 1, numRuns: 2000 })];
  const bytes = len(number, join(...values.map((value) => varint(BigInt.asUintN(64, value)))));
  expect(formatMessage(TENSOR, bytes, { format: 'text' }).split('\n')).toEqual(
    values.map((value) => `${name}: ${narrow(value)}`),
  );
});

test('a number of ten bytes is sound, and one of eleven is damage, wherever it lies in a long list', () => {
  const damageWith = (at, length) =>
    new Validation(TENSOR, len(10, Buffer.alloc(9000, 1).fill(0x80, at, at + length - 1))).damage;
  for (const base of [0, 4070, 8170, 8950]) {
    for (let at = base; at < base + 40; at++) {
      expect(damageWith(at, 10)).toBeUndefined();
      expect(damageWith(at, 11)).toMatchObject({ problem: 'varint-long', intact: 3 + at });
    }
  }
});
