import fc from 'fast-check';
import { expect, test } from 'vitest';
import { capture } from '../../../src/base/out.ts';
import { createPrinter, formatMessage } from '../../../src/proto/print/printer.ts';
import { builtInType } from '../../../src/schema/type-source.ts';
import { float64, int, join, len, nest, packedFloats, sample, tag, varint } from '../binary/wire.ts';

const json = (type, bytes, options) => formatMessage(type, bytes, { format: 'json', ...options });
const wellKnown = (name) => builtInType(`google.protobuf.${name}`);
const any = (name, ...contents) => join(len(1, `t/${name}`), len(2, ...contents));

test.each([
  [join(tag(11, 5), packedFloats([0.1]), float64(12, -0)), '{"aFloat":0.1,"aDouble":-0}'],
  [len(26, packedFloats([Number.NaN, -1 / 0])), '{"floats":["NaN","-Infinity"]}'],
  [join(int(4, -1), int(16, 1), len(28, [5])), '{"aUint64":"18446744073709551615","mood":"GLAD","moods":[5]}'],
  [len(14, '\x1b\x7f\u009b\u2028"é'), '{"renamed":"\\u001b\\u007f\\u009b\\u2028\\"é"}'],
  [join(len(31), len(37, int(1, 1))), '{"byInt32":{"0":""},"byBool":{"true":"0"}}'],
])('%#: values are spelt as ProtoJSON spells them', (bytes, expected) => {
  expect(json(sample('Modern'), bytes)).toBe(expected);
});

test('values longer than the output buffer come out whole', () => {
  const text = 'a€😀\n'.repeat(30_000);
  const parsed = JSON.parse(json(sample('Modern'), join(len(14, text), len(15, text))));
  expect(parsed).toEqual({ renamed: text, someBytes: Buffer.from(text).toString('base64') });
});

test.each([
  ['Timestamp', join(int(1, 63_108_020), int(2, 21e6)), '"1972-01-01T10:00:20.021Z"'],
  ['Duration', int(2, -340_012), '"-0.000340012s"'],
  ['FieldMask', join(len(1, 'f.foo_bar'), len(1, 'h')), '"f.fooBar,h"'],
  ['Struct', len(1, len(1, 'k'), len(2, len(6, len(1, int(1, 0)), len(1, len(5))))), '{"k":[null,{}]}'],
  ['Any', any('tensorflow.WatchdogConfig', int(1, 5)), '{"@type":"t/tensorflow.WatchdogConfig","timeoutMs":"5"}'],
  ['Any', any('google.protobuf.Duration', int(1, 5)), '{"@type":"t/google.protobuf.Duration","value":"5s"}'],
])('%#: a %s has its own form', (name, bytes, expected) => {
  expect(json(wellKnown(name), bytes)).toBe(expected);
});

test.each([
  [any('no.Such', int(1, 1)), 'field any_list.value[5000]: an Any holds the unknown type "t/no.Such"'],
  [any('tensorflow.WatchdogConfig', int(9, 1)), 'WatchdogConfig has no field 9'],
  [any('google.protobuf.Timestamp', int(2, -1)), 'wanted a Timestamp'],
  [any('google.protobuf.Value', float64(2, Number.NaN)), 'wanted a finite number'],
  [nest(0, 120, Buffer.alloc(0), (_, inner) => any('google.protobuf.Any', inner)), 'limit of 100'],
])('%#: a value with no JSON form leaves no half line, and the printer usable', (last, words) => {
  const good = len(1, any('google.protobuf.Empty'));
  const text = capture((sink) => {
    const printer = createPrinter(builtInType('tensorflow.CollectionDef'), { format: 'json' }, sink);
    expect(() => printer.print(len(5, ...Array(5000).fill(good), len(1, last)))).toThrow(words);
    printer.print(len(5, good));
    printer.flush();
  });
  expect(text).toBe('{"anyList":{"value":[{"@type":"t/google.protobuf.Empty"}]}}\n');
});

test('a proto2 string that is not UTF-8 has a text form but no JSON form', () => {
  expect(formatMessage(sample('Legacy'), len(2, [0xff]), { format: 'text' })).toBe('label: "\\377"');
  expect(() => json(sample('Legacy'), len(2, [0xff]))).toThrow('field label: wanted UTF-8');
});

test('64-bit integers keep every digit, in a list long enough for the quick checks', () => {
  const edges = [
    10n ** 8n,
    10n ** 16n,
    10n ** 18n,
    2n ** 31n,
    2n ** 32n,
    2n ** 53n,
    2n ** 63n - 2n,
    99_999_999n * 10n ** 8n,
  ];
  const near = edges.flatMap((edge) => [edge - 1n, edge, edge + 1n, -edge]);
  const values = [
    ...near,
    ...fc.sample(fc.noBias(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)), { seed: 1, numRuns: 2000 }),
  ];
  const print = (...tail) =>
    formatMessage(builtInType('tensorflow.Int64List'), len(1, ...values.map(varint), tail), { format: 'json' });
  expect(JSON.parse(print()).value).toEqual(values.map(String));
  expect(() => print(0x80)).toThrow('left over');
  expect(() => print(...Array(10).fill(0x80), 1, 1, 1, 1)).toThrow('more than 10 bytes');
});

test('doubles have the digits that JavaScript gives them', () => {
  const random = fc.sample(fc.noBias(fc.integer()), { seed: 2, numRuns: 3000 * Number(process.env.TFWIRE_FUZZ ?? 1) });
  const values = [
    ...Array.from({ length: 80 }, (_, n) => [2 ** (n - 20), 10 ** ((n % 24) - 6)])
      .flat()
      .flatMap((edge) => [edge, edge * (1 - 2 ** -53), edge * (1 + 2 ** -52)]),
    ...random.flatMap((n, index) => [
      (n / 7) * 10 ** ((index % 24) - 15),
      n / 1000,
      n * 2 ** ((index % 60) - 42),
      1.7e9 + n / 2 ** 31,
    ]),
  ].filter((value) => value !== 0);
  const bytes = len(7, new Uint8Array(Float64Array.from(values).buffer));
  expect(json(builtInType('tensorflow.HistogramProto'), bytes)).toBe(JSON.stringify({ bucket: values }));
});
