import { describe, expect, it } from 'vitest';
import { sourceOf } from '../../../src/base/byte-source.ts';
import { compileChanges } from '../../../src/proto/edit/changes.ts';
import { locateField } from '../../../src/proto/encode/locate-field.ts';
import { parseMessage, parseStream } from '../../../src/proto/encode/parse-message.ts';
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

  it('counts lines and columns from the start of the input', () => {
    expect(() => parseAll('{}\n{} {"stp":1}', 4)).toThrow(/^line 2, column 5: /);
    expect(() => parseAll('# record 1\nstep: 1\n\n# record 2\n stp: 1', 4)).toThrow(/^line 5, column 2: /);
  });
});

describe('--set', () => {
  const set = (type, text, assignments) =>
    hexOf(
      compileChanges(
        schema.findType(type),
        assignments.map((text) => ({ flag: 'set', text })),
        { schema },
      ).apply(parseMessage(schema.findType(type), text)),
    );

  it.each([
    ['Event', 'step: 5 99: 1', ['step=0', 'wallTime=-0'], 'wall_time: -0 99: 1'],
    ['Event', 'file_version: "a"', ['log_message.message=it\'s "x=1"'], 'log_message { message: "it\'s \\"x=1\\"" }'],
    ['Event', 'log_message { level: INFO }', ['log_message.message='], 'log_message { level: INFO }'],
    ['Event', 'log_message { level: INFO }', ['log_message={ message: "a" }'], 'log_message { message: "a" }'],
    ['Event', '', ['graph_def="\\000"'], 'graph_def: "\\000"'],
    ['Operation', 'control_op_ids: 9', ['control_op_ids=1', 'control_op_ids=[2,3]'], 'control_op_ids: [1,2,3]'],
    [
      'Operation',
      'control_op_ids: [1,300]',
      ['control_op_ids[-2]=0', 'control_op_ids[2]=4'],
      'control_op_ids: [0,300,4]',
    ],
    ['NodeDef', 'input: "a"', ['input=[]'], ''],
    ['NodeDef', 'input: ["a", "b"]', ['input[1]=[c]'], 'input: ["a", "[c]"]'],
    [
      'NodeDef',
      'attr { key: "T" value { i: 1 } }',
      ['attr.T.b=true', 'attr["a=b"]={}'],
      'attr { key: "T" value { b: true } } attr { key: "a=b" value {} }',
    ],
    ['JobDef', 'tasks { key: 0 value: "a" }', ['tasks[0]=b:1'], 'tasks { key: 0 value: "b:1" }'],
    [
      'TensorShapeProto',
      'dim { size: 1 }',
      ['dim[0].name=x', 'dim[1].size=2'],
      'dim { size: 1 name: "x" } dim { size: 2 }',
    ],
  ])('%s %j with %j', (type, text, assignments, expected) => {
    expect(set(type, text, assignments)).toBe(parse(type, expected));
  });

  it.each([
    ['stp=1', /did you mean step/],
    ['step', /expected PATH=VALUE/],
    ['step=x', /expected an integer/],
    ['step=1 wall_time: 2', /one value/],
    ['log_message.level=WRN', /did you mean WARN/],
    ['summary.value.tag=a', /say which item/],
    ['summary.value[3].tag=a', /has no item 3/],
  ])('refuses %s', (assignment, reason) => {
    expect(failure(() => set('Event', '', [assignment]))).toMatch(new RegExp(`^usage: --set .*${reason.source}`));
  });
});

it('locates a field by its path', () => {
  const text = 'a { b: 1 }\na: [{}, {\n  long_name: [5, 6] }]\nm { key: "k" value { x: 1 } }';
  expect(locateField(text, 'text', ['a', 2, 'longName', 1])).toEqual({ line: 3, column: 18 });
  expect(locateField(text, 'text', ['a', 1, 'absent'])).toEqual({ line: 2, column: 5 });
  expect(locateField(text, 'text', ['m', 'k', 'x'])).toEqual({ line: 4, column: 22 });
  expect(locateField('{"a": [{},\n {"longName": 1}]}', 'json', ['a', 1, 'long_name'])).toEqual({ line: 2, column: 3 });
});
