import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { builtInType } from '../../../src/schema/type-source.ts';
import { group, hex, int, join, len, packedFloats, varint } from '../binary/wire.ts';

const EVENT = builtInType('tensorflow.Event');

/** A varint with up to `spare` bytes more than it needs. */
function padded(value, spare, most) {
  const bytes = [...varint(value)];
  for (let left = spare; left > 0 && bytes.length < most; left--) bytes.push(bytes.pop() | 0x80, 0);
  return bytes;
}

const spare = fc.constantFrom(0, 0, 0, 0, 0, 1, 3);
const { fields: anyFields } = fc.letrec((tie) => ({
  fields: fc.array(tie('field'), { maxLength: 3 }).map((fields) => join(...fields)),
  payload: fc.oneof(
    { maxDepth: 12 },
    fc.uint8Array({ maxLength: 6 }),
    fc.stringMatching(/^[0-9 -@]{0,6}$/).map(Buffer.from),
    fc.float().map((value) => packedFloats([value])),
    fc.uint8Array({ maxLength: 600, size: 'max' }),
    tie('fields'),
  ),
  field: fc
    .tuple(fc.constantFrom(50, 51, 2 ** 29 - 1), spare, spare, tie('value'))
    .map(([number, inTag, inValue, [wire, value]]) => {
      const tag = (type) => padded(number * 8 + type, inTag, 5);
      if (wire === 0) return join(tag(0), padded(value, inValue, 10));
      if (wire === 2) return join(tag(2), padded(value.length, inValue, 5), value);
      return wire === 3 ? join(tag(3), value, padded(number * 8 + 4, inValue, 5)) : join(tag(wire), value);
    }),
  value: fc.oneof(
    { maxDepth: 4 },
    fc.tuple(fc.constant(0), fc.oneof(fc.nat(300), fc.bigInt(0n, 2n ** 64n - 1n))),
    fc.tuple(fc.constant(1), fc.uint8Array({ minLength: 8, maxLength: 8 })),
    fc.tuple(fc.constant(5), fc.uint8Array({ minLength: 4, maxLength: 4 })),
    fc.tuple(fc.constant(2), tie('payload')),
    fc.tuple(fc.constant(3), tie('fields')),
  ),
}));

test.each(['text', 'pretty'])('any bytes in an unknown field survive %s', (format) => {
  const survives = fc.property(anyFields, fc.boolean(), (fields, isNested) => {
    const bytes = isNested ? len(5, fields) : fields;
    expect(Buffer.from(parseMessage(EVENT, formatMessage(EVENT, bytes, { format }), { format: 'text' }))).toEqual(
      bytes,
    );
  });
  const examples = [len(50, '3014'), len(50, packedFloats([128.62])), hex('9003 ffffffffffffffffff7f')];
  const numRuns = 400 * Number(process.env.TFWIRE_FUZZ ?? 1);
  fc.assert(survives, { seed: 7, numRuns, examples: examples.map((bytes) => [bytes, false]) });
});

test.each([
  [len(50, '3014'), '50: "3014"'],
  [len(50, int(1, 2)), '50 {\n  1: 2\n}'],
  [group(50, int(1, 2)), '50 {  # group\n  1: 2\n}'],
  [hex('9003 8100'), '50: 1  # bytes 90038100'],
])('text prints %o as %j', (bytes, text) => {
  expect(formatMessage(EVENT, bytes, { format: 'text' })).toBe(text);
});

test('pretty says when a field is a retired one', () => {
  const text = formatMessage(builtInType('tensorflow.eager.Operation'), len(3, int(1, 5)), { format: 'pretty' });
  expect(text).toContain('field 3 is a retired field');
});

test.each(['text', 'pretty'])('every pair of bytes survives %s in a message of some megabytes', (format) => {
  const pairs = new Uint8Array(Uint16Array.from({ length: 2 ** 16 }, (_, pair) => pair).buffer);
  const bytes = join(len(50, pairs), len(51, Buffer.alloc(2 ** 21, 'w')));
  expect(bytes.equals(parseMessage(EVENT, formatMessage(EVENT, bytes, { format })))).toBe(true);
});
