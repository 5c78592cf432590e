// The expected readings are TensorFlow's: test/interop/tensor-cases.test.ts puts the same kinds of message to it.
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { describe, expect, test } from 'vitest';
import { codec } from '../../src/schema/codec.ts';
import { DTYPES } from '../../src/tensor/core/dtype.ts';
import { byteLengthOf, contentOf } from '../../src/tensor/core/tensor.ts';
import { decodeTensor, encodeTensor, fromTensorProto } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { anyTensor, make, meaning, proto, SEEDED, valuesOf } from './support.ts';

const bytes = (text) => Buffer.from(text, 'latin1');

test.each([
  ['a short list repeats its last value', proto('int32', [4], { intVal: [1, 2] }), [1, 2, 2, 2]],
  ['no list is zeros', proto('uint64', [2]), [0n, 0n]],
  ['a surplus is cut', proto('float32', [1], { floatVal: [1, 2] }), [1]],
  ['content wins over a list', proto('int8', [1], { tensorContent: bytes('\x05'), intVal: [9] }), [5]],
  ["another dtype's list is passed over", proto('uint32', [1], { intVal: [9] }), [0]],
  ['a value wraps to its dtype', proto('uint16', [2], { intVal: [-1, 70000] }), [65535, 4464]],
  ['int4 is the low half of a byte', proto('int4', [3], { tensorContent: bytes('\xf1\x18\x7f') }), [1, -8, -1]],
  ['half_val holds bits', proto('float16', [2], { halfVal: [0x13c00, 0xc000] }), [1, -2]],
  ['float8_val repeats', proto('float8_e4m3fn', [3], { float8Val: bytes('\x38\x7f') }), [1, NaN, NaN]],
  ['half a complex number is dropped', proto('complex64', [2], { scomplexVal: [1, 2, 3] }), [1, 2, 1, 2]],
  ['string content has its lengths first', proto('string', [2], { tensorContent: bytes('\x02\x00ab') }), ['ab', '']],
  ['strings repeat', proto('string', [2], { stringVal: [bytes('a')] }), ['a', 'a']],
  ['resources do not', proto('resource', [2], { resourceHandleVal: [{ name: 'a' }] }), ['\x1a\x01a', '']],
  ['an empty tensor may have any content', proto('float32', [0], { tensorContent: bytes('abc') }), []],
  ['unknown_rank is passed over', proto('int32', [], { tensorShape: { unknownRank: true }, intVal: [3] }), [3]],
])('%s', (_, message, values) => expect(valuesOf(decodeTensor(message))).toEqual(values));

test.each([
  [proto(0, []), 'no dtype'],
  [proto(101, []), 'DT_FLOAT_REF'],
  [proto(77, [0]), 'dtype 77'],
  [proto('float32', [0, -1]), 'unknown size'],
  [proto('float32', [2 ** 32, 2 ** 31, 0]), '2^63'],
  [proto('float32', new Array(255).fill(1)), '254'],
  [proto('int32', [5], { tensorContent: bytes('abcd') }), 'int32[5] takes 20 bytes, but its content has 4'],
  [proto('bool', [2], { tensorContent: bytes('\x00\x02') }), 'bool 1 is stored as 2'],
  [proto('string', [2], { tensorContent: bytes('\x01\x01abc') }), 'add up to 2 bytes, and 3 follow'],
  [proto('string', [2 ** 40], { tensorContent: bytes('\x00') }), 'only 1 byte'],
  [proto('variant', [], { tensorContent: bytes('\x02\xff\xff') }), 'not a VariantTensorDataProto'],
  [bytes('\x08\x01\x22\x7f'), 'not a TensorProto'],
  [bytes('\x08\x01\x12\x02\x12\x02\x08\x01'), 'not a TensorProto'],
  [bytes('\x08\x01\x2a\x03abc'), 'ends inside a number'],
  [bytes('\x08\x03\x3a\x02\x01\x80'), 'ends inside a number'],
  [bytes(`\x08\x03\x3a\x0b${'\x80'.repeat(10)}\x01`), 'past 10 bytes'],
  [proto('float32', [], { tensorShape: { dim: [{ name: 'n'.repeat(2 ** 20) }] } }), 'limit of 1 MiB'],
])('refuses invalid tensor %#', (message, words) => {
  expect(() => decodeTensor(message)).toThrow(
    expect.objectContaining({ kind: 'input', message: expect.stringContaining(words) }),
  );
});

test('any tensor survives encoding', () => {
  fc.assert(
    fc.property(anyTensor, (tensor) => {
      expect(meaning(decodeTensor(encodeTensor(tensor)))).toEqual(meaning(tensor));
      expect(contentOf(tensor)).toHaveLength(byteLengthOf(tensor));
    }),
    SEEDED,
  );
});

test('content is a view of the message, and a huge constant stays small both ways', () => {
  const message = proto('float32', [50_000], { tensorContent: Buffer.alloc(200_000) });
  expect(contentOf(decodeTensor(message)).buffer).toBe(message.buffer);
  const huge = make('7', 'int64', [1e9, 1e9]);
  expect(Buffer.from(encodeTensor(huge))).toEqual(proto('int64', [1e9, 1e9], { int64Val: [7] }));
  expect(() => contentOf(huge)).toThrow('past the limit of 2 GiB');
});

describe('a long list gives what protobufjs reads', () => {
  const count = 70_001;
  const list = (entry) => Array.from({ length: count }, (_, index) => entry(index));
  const unpackedInts = Buffer.from(list((index) => [0x38, index % 100]).flat());
  test.each([
    ['floats', proto('float32', [count + 9], { floatVal: list((index) => index / 8) })],
    ['an odd number of complex parts', proto('complex128', [count], { dcomplexVal: list(Number) })],
    ['varints with a surplus', proto('int16', [count - 9], { intVal: list((index) => 500 - index * 3) })],
    ['64-bit varints', proto('int64', [count], { int64Val: list((index) => -(index ** 3)) })],
    ['halves', proto('bfloat16', [count], { halfVal: list(Number) })],
    ['float8', proto('float8_e5m2', [count + 1], { float8Val: Buffer.from(list(Number)) })],
    ['strings', proto('string', [count - 1], { stringVal: list((index) => bytes(String(index))) })],
    ["another dtype's list", proto('bool', [3], { floatVal: list(Number) })],
    ['unpacked, then packed', Buffer.concat([unpackedInts, proto('int32', [2 * count], { intVal: list(Number) })])],
  ])('%s', (_, message) => {
    const whole = fromTensorProto(codec('tensorflow.TensorProto').decode(message));
    expect(Buffer.compare(contentOf(decodeTensor(message)), contentOf(whole))).toBe(0);
  });
});

test('fields in any order, given twice, packed or not, give what protobufjs reads', () => {
  const field = (number, wire, write) => write(protobuf.Writer.create().uint32(number * 8 + wire)).finish();
  const anyInteger = fc.oneof(fc.bigInt(-300n, 300n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String);
  const entries = { float: fc.float({ noNaN: true }), double: fc.double({ noNaN: true }), int64: anyInteger };
  const fieldsOf = (dtype) => {
    const { id, type } = codec('tensorflow.TensorProto').type.reflection.fields[dtype.list];
    const kind = type in entries ? type : 'int64';
    const one = entries[kind].map((value) => field(id, protobuf.types.basic[kind], (writer) => writer[kind](value)));
    const packed = fc
      .array(entries[kind])
      .map((all) => field(id, 2, (writer) => all.reduce((inner, value) => inner[kind](value), writer.fork()).ldelim()));
    const text = fc.uint8Array({ maxLength: 90, size: 'max' }).map((value) => field(id, 2, (out) => out.bytes(value)));
    const shape = fc.array(fc.nat(5), { maxLength: 2 }).map((sizes) => proto(dtype.name, sizes));
    const unknown = fc.constantFrom('0d01020304', '1001', 'a3060803a406').map((hex) => Buffer.from(hex, 'hex'));
    const lists = type === 'bytes' ? [text, text] : [one, packed];
    return fc
      .array(fc.oneof(...lists, shape, unknown), { maxLength: 8 })
      .map((all) => [...all, proto(dtype.name, [3])]);
  };
  fc.assert(
    fc.property(fc.constantFrom(...DTYPES.filter((each) => !each.message)).chain(fieldsOf), (fields) => {
      const message = Buffer.concat(fields);
      const wanted = fromTensorProto(codec('tensorflow.TensorProto').decode(message));
      expect(meaning(decodeTensor(message))).toEqual(meaning(wanted));
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});
