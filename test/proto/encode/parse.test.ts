import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sourceOf } from '../../../src/base/bytes.ts';
import { locateField } from '../../../src/proto/encode/locate-field.ts';
import { parseMessage, parseStream } from '../../../src/proto/encode/parse-message.ts';
import { codec } from '../../../src/schema/codec.ts';
import { Schema } from '../../../src/schema/lookup.ts';

const schema = new Schema();
const hexOf = (bytes) => Buffer.from(bytes).toString('hex');
const parse = (type, text, options) => hexOf(parseMessage(schema.findType(type), text, options));

function failure(work) {
  try {
    return work();
  } catch (error) {
    return `${error.kind}: ${error.message} | ${error.hint}`;
  }
}

it.each([
  ['Event', '{"step":9007199254740993}', '108180808080808010'],
  ['Event', '{"wallTime":-0}', '090000000000000080'],
  ['Event', '{"wall_time":0,"step":"0"}', ''],
  ['TensorProto', '{"floatVal":[3.4028235e+38]}', '2a04ffff7f7f'],
  ['TensorProto', 'dtype: 999', '08e707'],
  ['Operation', '{"attrs":{"__proto__":{}}}', '2a0d0a095f5f70726f746f5f5f1200'],
  ['Event', '15: 18446744073709551615, 16: 0x00000001', '78ffffffffffffffffff01850101000000'],
  ['Event', '15: 0x0000000000000102 log_message { 9 { 1: "\\377é" } }', '32074a050a03ffc3a9790201000000000000'],
  ['Event', '15: 1  # bytes 788100\n16: "ab"  # bytes 82018200', '788100820182006162'],
  ['Event', '15: 2  # bytes 788100', '7802'],
  ['Event', '15 {  # group bytes fb00 fc00\n}', 'fb00fc00'],
  ['Event', '15 {  # group of one\n1: 1 }', '7a020801'],
  ['Event', '15: 1 step: 1 14: 2 wall_time: 0', '100178017002'],
  ['TensorProto', 'int_val: 1 dtype: 3 int_val: [2] float_val: [] int_val: 3', '08033a03010203'],
  [
    'Any',
    '{"@type":"a/google.protobuf.Duration","value":"-0.5s"}',
    '0a1a612f676f6f676c652e70726f746f6275662e4475726174696f6e120b1080b6ca91feffffffff01',
  ],
  ['TensorProto', '{"tensorContent":"\\/w\\u003d="}', '2201ff'],
  ['TensorProto', '99: 1 int_val: 1 dtype: 3 int_val: 2 98: 2', '08033a020102980601900602'],
  ['Event', '536870911: 1', 'f8ffffff0f01'],
  ['Event', '# a note\rstep: 1\n', '1001'],
  ['Event', '\ufeffstep: 1\r\n\r\n', '1001'],
])('%s %s', (type, text, hex) => expect(parse(type, text)).toBe(hex));

it.each([
  ['step: 1\nlog_message {\n  mesage: "a"\n}', /line 3, column 3: log_message: .* no field "mesage" \| .* message\?/],
  ['{\n "logMessage": {"mesage": "a"}}', /line 2, column 17: .*"mesage" \| did you mean message\?/],
  ['{"walTime": 1}', /did you mean wallTime\?/],
  ['wallTime: 1', /did you mean wall_time\?/],
  ['log_message { level: WRN }', /column 22: log_message.level: .* found WRN \| did you mean WARN\?/],
  ['{"logMessage":{"level":"warn"}}', /column 24: .* did you mean WARN\?/],
  ['step: 9223372036854775808', /column 7: step: expected an integer from -9223372036854775808 to 9223372036854775807/],
  ['file_version: abc', /column 15: file_version: expected a string in quotes/],
  ['file_version: "\\377"', /not valid UTF-8/],
  ['file_version: "abc\nstep: 1', /line 1, column 15: this string is not closed/],
  ['step: 1\nstep: 2', /line 2, column 1: step is given twice/],
  ['file_version: "a" summary {}', /column 19: summary cannot be given with file_version/],
  ['summary {\n value {\n}', /line 1, column 9: this `{` is never closed/],
  ['graph_def: "abc"... # 9 bytes in all', /column 17: .* left out/],
  ['step:\u00a01', /column 6: expected a value but found the invisible character U\+00A0/],
  ['{"step":\u200b1}', /column 9: .* U\+200B/],
  ['summary { value {} value { tag: 3 } }', /summary.value\[1\].tag: expected a string/],
  ['summary { value { tag: "a" }\nstep: 1', /line 1, column 9: this `{` is never closed/],
  ['checkpoint_path: "a"', /did you mean session_log.checkpoint_path\? Write session_log { checkpoint_path: \.\.\. }/],
  ['step: 18446744073709551615', /printed as unsigned, the same 64 bits are -1/],
  ['step = 1', /column 6: expected `:` after step/],
  ['15: 1.5', /column 5: field 15 has no type/],
  ['0: 1', /expected a field number/],
  ['{"step": 1,}', /column 12: expected a name in double quotes/],
  ["{'step': 1}", /column 2: expected a name in double quotes/],
  ['{"wallTime": NaN}', /column 14: .* double quotes/],
  ['[{"step": 1}]', /one object after another/],
  ['{"summary":{"value":[{},{"tag":7}]}}', /column 32: summary.value\[1\].tag: expected a string/],
])('places the mistake in %j', (text, expected) => {
  expect(failure(() => parse('Event', text))).toMatch(new RegExp(`^input: .*${expected.source}`));
});

it('refuses an Any that would lose its fields, or whose type is unknown', () => {
  expect(failure(() => parse('Any', '{"step":1}'))).toMatch(/needs an "@type"/);
  expect(failure(() => parse('Any', '[a.com/tensorflow.Evnt] {}'))).toMatch(/unknown type .* tensorflow.Event\?/);
});

it('names a map entry by its key', () => {
  expect(failure(() => parse('NodeDef', 'attr { key: "é" value { i: x } }'))).toMatch(/: attr\["é"\].i: expected/);
  const keys = Array.from({ length: 1000 }, (_, index) => `"k${index}":{}`).join(',\n');
  expect(failure(() => parse('NodeDef', `{"attr":{${keys},\n"k500":{}}}`))).toMatch(
    /line 1001, column 1: attr\["k500"\] is given twice/,
  );
});

it('reads any decimal as the double that Number gives', () => {
  const digits = (maxLength) =>
    fc.string({ unit: fc.constantFrom(...'0123456789'), minLength: 1, maxLength, size: 'max' });
  const spelt = fc
    .tuple(fc.nat(99), digits(20), fc.integer({ min: -330, max: 300 }))
    .map(([a, b, e]) => `${a}.${b}e${e}`);
  const printed = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value.toExponential(16));
  const ties = fc.bigInt(2n ** 53n, 2n ** 63n).map((value) => String(((value >> 10n) << 10n) | 512n));
  const numbers = [...fc.sample(fc.oneof(spelt, printed, ties), { seed: 1, numRuns: 20_000 }), '9007199254740993'];
  const { type, decode } = codec('tensorflow.TensorProto');
  expect(decode(parseMessage(type, `double_val: [${numbers}]`)).doubleVal).toEqual(numbers.map(Number));
});

it('keeps every digit of a 64-bit integer', () => {
  const { type, decode } = codec('tensorflow.TensorProto');
  const signed = fc
    .sample(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { seed: 2, numRuns: 2000 })
    .map((value, index) => String(value >> BigInt(index % 40)));
  const unsigned = signed.map((value) => String(BigInt.asUintN(64, BigInt(value))));
  const { int64Val, uint64Val } = decode(parseMessage(type, `{"int64Val":[${signed}],"uint64Val":[${unsigned}]}`));
  expect([int64Val.map(String), uint64Val.map(String)]).toEqual([signed, unsigned]);
});

it('puts the fields of a long message in order, as protobufjs writes them', () => {
  const { type, encode } = codec('tensorflow.TensorProto');
  const intVal = Array.from({ length: 30_000 }, (_, index) => index);
  const text = intVal.map((value) => `bool_val: true string_val: "${value}" int_val: ${value}`).join('\n');
  const stringVal = intVal.map((value) => Buffer.from(String(value)));
  const expected = encode({ dtype: 3, intVal, stringVal, boolVal: intVal.map(() => true) });
  expect(Buffer.compare(parseMessage(type, `${text} dtype: 3`), expected)).toBe(0);
});

it('skips unknown names only when asked', () => {
  for (const text of ['new { a: 1 }, step: 1 9: 1', '{"new":{"a":1},"step":1}']) {
    expect(parse('Event', text, { discardUnknown: true })).toBe('1001');
  }
});

it('allows 100 levels of nesting, and refuses more at once', () => {
  const text = (levels) => 'args{'.repeat(levels) + '}'.repeat(levels);
  const json = (levels) => `${'{"args":['.repeat(levels)}{}${']}'.repeat(levels)}`;
  expect(parse('FullTypeDef', json(100))).toBe(parse('FullTypeDef', text(100)));
  for (const source of [text(101), json(101), text(1e5), json(1e5)]) {
    expect(() => parse('FullTypeDef', source)).toThrow(/limit of 100/);
  }
});

describe('a stream', () => {
  function parseAll(text, chunkBytes) {
    const bytes = Buffer.from(text);
    const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
      bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
    );
    return [...parseStream(schema.findType('Event'), { ...sourceOf(bytes), chunks: () => chunks }, {})]
      .flat()
      .map(hexOf);
  }

  it.each([
    ['{"step":1}{}\n\n{\n"fileVersion":"}\\"é\\\\"\n}\n', ['1001', '', '1a057d22c3a95c']],
    ['\ufeff{"step":1}\r\n{"step":2}', ['1001', '1002']],
    ['# record 1\nstep: 1\n\n# record 2\n\n# record 3', ['1001', '', '']],
    ['\ufeff# record 1\r\n\r\n# record 2\r\nstep: 2\r\n', ['', '1002']],
    ['# notes\n# record 1\nstep: 1 # record 2\n# record of a run\n', ['1001']],
    ['step: 1\n# record 2\nstep: 2', ['1001', '1002']],
    ['# record 1\r# a note\rstep: 1\r# record 2\rstep: 2\r', ['1001', '1002']],
    ['', ['']],
  ])('%j', (text, expected) => {
    for (const chunkBytes of [1, 5, 1000]) expect(parseAll(text, chunkBytes)).toEqual(expected);
  });

  it('cuts a file of JSON that opens with a long message', () => {
    const bytes = Buffer.from(`{"fileVersion":"${'a'.repeat(600_000)}"}\n{"step":1}\n{"stp":1}`);
    const lengths = [];
    const read = () => {
      for (const batch of parseStream(schema.findType('Event'), { ...sourceOf(bytes), size: bytes.length }, {}))
        lengths.push(...batch.map(({ length }) => length));
    };
    expect(read).toThrow(/^line 3, column 2: /);
    expect(lengths).toEqual([600_004, 2]);
  });

  it('places a byte that is not UTF-8', () => {
    const bytes = Buffer.concat([Buffer.from('step: 1\nfile_version: "é'), Buffer.of(0xe9, 0x22)]);
    expect(() => [...parseStream(schema.findType('Event'), sourceOf(bytes), {})]).toThrow(
      /^line 2, column 17: this is not UTF-8/,
    );
  });

  it('counts lines and columns from the start of the input', () => {
    expect(() => parseAll('{}\n{} {"stp":1}', 4)).toThrow(/^line 2, column 5: /);
    expect(() => parseAll('# record 1\nstep: 1\n\n# record 2\n stp: 1', 4)).toThrow(/^line 5, column 2: /);
  });
});

it('locates a field by its path', () => {
  const text = 'a { b: 1 }\na: [{}, {\n  long_name: [5, 6] }]\nm { key: "k" value { x: 1 } }';
  expect(locateField(text, 'text', ['a', 2, 'longName', 1])).toEqual({ line: 3, column: 18 });
  expect(locateField(text, 'text', ['a', 1, 'absent'])).toEqual({ line: 2, column: 5 });
  expect(locateField(text, 'text', ['m', 'k', 'x'])).toEqual({ line: 4, column: 22 });
  expect(locateField('{"a": [{},\n {"longName": 1}]}', 'json', ['a', 1, 'long_name'])).toEqual({ line: 2, column: 3 });
});

describe('long lists and strings', () => {
  const encoded = (message) => hexOf(codec('tensorflow.TensorProto').encode(message));
  const halves = (value) => ({ low: Number(BigInt.asIntN(32, value)), high: Number(value >> 32n) });

  it('come out as protobufjs writes them', () => {
    const anyInt64 = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 63n)).map(([n, by]) => n >> by);
    const anyDouble = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
    const spell = (byte) =>
      /[\w ']/.test(String.fromCharCode(byte)) ? String.fromCharCode(byte) : `\\${byte.toString(8).padStart(3, '0')}`;
    const property = fc.property(
      fc.array(anyInt64),
      fc.array(anyDouble),
      fc.uint8Array({ minLength: 1 }),
      (ints, doubles, bytes) => {
        const lists = { doubleVal: doubles, int64Val: ints.map(halves) };
        const text = `tensor_content: "${Array.from(bytes, spell).join('')}" double_val: [${doubles}]`;
        expect(parse('TensorProto', text + ints.map((each) => `\nint64_val: ${each}`).join(''))).toBe(
          encoded({ tensorContent: bytes, ...lists }),
        );
        expect(parse('TensorProto', JSON.stringify({ doubleVal: doubles, int64Val: ints.map(String) }))).toBe(
          encoded(lists),
        );
      },
    );
    fc.assert(property, { seed: 2, numRuns: 200 });
  });

  it.each(['int_val: 1 int_val: 2 int_val: 3 int_val: 2147483648', '{"intVal":[1,2,3,2147483648]}'])(
    'name the item in %s',
    (text) => {
      expect(failure(() => parse('TensorProto', text))).toMatch(/al\[3\]: expected an integer/);
    },
  );
});

it.each([
  ['NodeDef', 'attr { value { i: x } key: "k" }', 'attr["k"].i'],
  ['google.protobuf.Struct', '{"a":[1,"\\ud800"]}', 'fields["a"].list_value.values[1].string_value'],
])('names a mistake in %s %s by a path that --set takes', (type, text, path) => {
  expect(failure(() => parse(type, text))).toContain(`: ${path}: `);
});
