import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { capture } from '../../../src/base/out.ts';
import { Validation } from '../../../src/proto/binary/validation.ts';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { createAnswer } from '../../../src/proto/query/answer.ts';
import { Filter } from '../../../src/proto/query/filter.ts';
import { Schema } from '../../../src/schema/lookup.ts';
import { UNTYPED } from '../../../src/schema/message-type.ts';
import { anyMessage, int, join, len, packedFloats, sample, tag } from '../binary/wire.ts';

const schema = new Schema();
const typeOf = (name) => (typeof name === 'string' ? schema.findType(name) : name);
const bytesOf = (type, message) => (typeof message === 'string' ? parseMessage(type, message) : message);

function ask(name, messages, question) {
  const type = typeOf(name);
  return capture((sink) => {
    const answer = createAnswer(type, { format: 'text', fields: [], stats: false, notify() {}, ...question }, sink);
    for (const message of [messages].flat()) answer.print(bytesOf(type, message));
    answer.finish();
  });
}

const scalar = (dtype, values) => `tensor { dtype: DT_${dtype} tensor_shape {} ${values} }`;
const ONE_FLOAT = 'tensor_content: "\\0\\0\\200?"';
const GRAPH = `node { name: "a" op: "Const" attr { key: "é" value { i: 1 } } attr { key: "x=]" value { i: 2 } } }
  node { name: "b.c" op: "Add" input: ["a", "a:1"] } node { name: "d" op: "Add" input: "a" }`;

describe('a path', () => {
  test.each([
    ['node[name=a].op', 'Const'],
    ['node[name=b.c].input[-1]', 'a:1'],
    ['node[ name = "b.c" ].op', 'Add'],
    ['node[op=Add][1].name', 'd'],
    ['node[op=Add][name!=d].name', 'b.c'],
    ['node[input].name', 'b.c\nd'],
    ['node[name~^[ad]$].name', 'a\nd'],
    ['node[attr["x=]"].i>1].name', 'a'],
    ['node.attr.é.i', '1'],
    ['node.attr["\\303\\251"].i', '1'],
    ['node.attr["\\u00e9"].i', '1'],
    ["node.attr['x=]'].i", '2'],
    ['1[1].2', 'Add'],
    ['1.1', 'a\nb.c\nd'],
    ['node[name=z].op', ''],
    ['node[*].input[*]', 'a\na:1\na'],
    ['node[!input].name', 'a'],
  ])('%s gives %j', (path, text) => {
    expect(ask('GraphDef', GRAPH, { fields: [path] }).trimEnd()).toBe(text);
  });

  test.each([
    ['4.1', '7\n8'],
    ['4[-1].1', '8'],
    ['4[1=7].2', '"x"'],
    ['5', '0x3fc00000'],
    ['9.1', ''],
  ])('%s gives %j with no type', (path, text) => {
    const bytes = join(len(4, int(1, 7), len(2, 'x')), len(4, int(1, 8)), tag(5, 5), packedFloats([1.5]), len(9, 'no'));
    expect(ask(UNTYPED, bytes, { fields: [path] }).trimEnd()).toBe(text);
  });

  test.each([
    ['node[nmae=a]', 'NodeDef has no field nmae'],
    ['node[name=a', 'not a field path'],
    ['node.name.x', 'name is of type string, which has no fields'],
    ['node[attr=1]', 'attr is a map'],
    ['version[0]', 'version is not a list'],
    ['0', 'field numbers run from 1'],
  ])('%s is refused', (path, reason) => {
    expect(() => ask('GraphDef', GRAPH, { fields: [path] })).toThrow(reason);
  });

  test.each([
    ['Event', 'simple_value', 'did you mean summary.value.simple_value?'],
    ['Example', 'features.feature.box.xmin', '["box.xmin"]'],
  ])('in %s, %s gets the spelling that was meant', (type, path, advice) => {
    const hint = expect.stringContaining(advice);
    expect(() => ask(type, '', { fields: [path] })).toThrow(expect.objectContaining({ hint }));
  });

  test.each(['Modern', 'Legacy'])(
    'finds in shuffled and repeated fields of %s what the whole message holds',
    (name) => {
      const type = sample(name);
      const options = { format: 'json', discardUnknown: true, protoNames: true };
      const fields = type.fields.map((field) => field.name);
      const agrees = fc.property(anyMessage(type, { unknown: true }), (bytes) => {
        const whole = JSON.parse(formatMessage(type, bytes, { ...options, defaults: true }));
        const row = JSON.parse(ask(type, bytes, { ...options, defaults: true, fields }));
        expect(row).toEqual(Object.fromEntries(fields.map((field) => [field, whole[field] ?? null])));
      });
      fc.assert(agrees, { seed: 7, numRuns: 100 });
    },
  );
});

describe('a condition', () => {
  const holds = (text, condition) => {
    const type = typeOf('Event');
    return new Filter(type, [condition], [], schema).passes(new Validation(type, bytesOf(type, text)));
  };
  const value = (text) => `summary { value { tag: "acc" } value { tag: "loss" ${text} } }`;

  test.each([
    ['step', 'step: 1', ''],
    ['step=0', '', 'step: 1'],
    ['step >= 2', 'step: 2', 'step: -3'],
    ['step<1.5', 'step: 1', 'step: 2'],
    ['step=9007199254740993', 'step: 9007199254740993', 'step: 9007199254740992'],
    ['step!=1', 'step: 2', 'step: 1'],
    ['file_version', 'file_version: ""', ''],
    ['file_version!=a', 'file_version: "b"', ''],
    ['file_version<b', 'file_version: "ab"', 'file_version: "ba"'],
    ['file_version~\\d$', 'file_version: "a2"', 'file_version: "2a"'],
    ['log_message.level>=WARN', 'log_message { level: ERROR }', 'log_message { level: INFO }'],
    ['summary.value.tag=loss', value(''), 'summary { value { tag: "lossy" } }'],
    ['summary.value.simple_value=0.1', value('simple_value: 0.1'), value('simple_value: 0.11')],
    ['summary.value.simple_value=nan', value('simple_value: nan'), value('simple_value: inf')],
    ['summary.value.simple_value<=1', value('simple_value: -inf'), value('simple_value: nan')],
    ['summary.value.tensor=NaN', value(scalar('HALF', 'half_val: 32256')), value(scalar('FLOAT', ''))],
    ['summary.value.tensor=0.1', value(scalar('FLOAT', 'float_val: 0.1')), value(scalar('INT32', ''))],
    ['summary.value.tensor~^h', value(scalar('STRING', 'string_val: "hi"')), value(scalar('INT32', ''))],
    ['summary.value[tag=loss].tensor>1', value(scalar('INT64', 'int64_val: 2')), value('')],
    ['summary.value.tensor=0.1', value(scalar('FLOAT', 'float_val: 0.1')), value(scalar('FLOAT', 'float_val: 1'))],
    [
      'summary.value.tensor=1e39',
      value(scalar('DOUBLE', 'double_val: 1e39')),
      value(scalar('FLOAT', 'float_val: inf')),
    ],
    ['summary.value.tensor=1', value(scalar('FLOAT', ONE_FLOAT)), value(scalar('INT32', ONE_FLOAT))],
    ['summary.value[tag=loss]=nan', value('simple_value: nan'), value(scalar('FLOAT', 'float_val: 1'))],
    ['summary.value[tag=loss]>1', value(scalar('FLOAT', 'float_val: 2')), value('simple_value: 1')],
    ['!summary', 'step: 1', value('')],
    ['!summary.value.tag~^lo', 'summary { value { tag: "acc" } }', value('')],
  ])('%s', (condition, passing, failing) => {
    expect([holds(passing, condition), holds(failing, condition)]).toEqual([true, false]);
  });

  test.each([
    ['step=ten', '"ten" is none'],
    ['file_version=~a', 'no operator =~'],
    ['file_version!~a', 'no operator !~'],
    ['summary=1', 'summary is a message'],
    ['file_version~(', 'invalid regular expression'],
    ['log_message.level=WARM', '"WARM" is none'],
  ])('%s is refused', (condition, reason) => expect(() => holds('', condition)).toThrow(reason));

  test.each([
    [['summary.value.tag=loss'], ['summary.value.simple_value'], /pick items with summary.value\[tag=loss\]$/],
    [['summary.value.tag=acc', 'summary.value.simple_value=1'], [], /pick items with summary.value\[tag=acc\]$/],
    [['summary.value.tag=loss'], ['step', 'summary.value[tag=loss].simple_value'], /^$/],
    [['summary.value.tag~.'], ['summary.value.tag'], /^$/],
    [['summary.value[tag=loss].tensor=nan'], [], /tensor is not set in any record; TensorFlow 1/],
    [['step=0', 'summary.value[tag=los]=nan'], [], /^summary.value\[tag=los\] is not set/],
    [['summary.value[tag=loss]=nan'], [], /^$/],
  ])('%j with the fields %j gets the remark %s', (conditions, fields, remark) => {
    const type = typeOf('Event');
    const filter = new Filter(type, conditions, fields, schema);
    filter.passes(new Validation(type, bytesOf(type, value('simple_value: 1'))));
    expect(filter.remarks().join()).toMatch(remark);
  });
});

describe('a feature stands for its items', () => {
  const example = (list) => `features { feature { key: "x" value { ${list} } } }`;
  const lists = [
    'int64_list { value: [-1, 7] }',
    'float_list { value: 0.1 }',
    'bytes_list { value: "cat" }',
    'float_list {}',
  ];
  const examples = [...lists.map(example), ''];
  const fields = ['features.feature.x'];

  test.each([
    ['=7', 0],
    ['=0.1', 1],
    ['=cat', 2],
    ['~^c', 2],
  ])('in the condition %s', (comparison, index) => {
    const type = typeOf('Example');
    const filter = new Filter(type, [fields[0] + comparison], [], schema);
    expect(examples.filter((text) => filter.passes(new Validation(type, bytesOf(type, text))))).toEqual([
      examples[index],
    ]);
  });

  test('in a cell, as raw bytes and in the table of statistics', () => {
    expect(ask('Example', examples, { format: 'csv', fields })).toBe(
      `${fields}\r\n"[-1, 7]"\r\n0.1\r\ncat\r\n[]\r\n""\r\n`,
    );
    expect(ask('Example', examples[2], { format: 'raw', fields })).toBe('cat');
    const table = ask('Example', [examples[1], examples[3], ''], { stats: true });
    expect(table).toMatch(/^features.feature\["x"\] +2 +1 +1 +0.1, empty in 1$/m);
  });
});

describe('rows', () => {
  const csv = (type, messages, ...fields) => ask(type, messages, { format: 'csv', fields }).split('\r\n').slice(1, -1);

  test('stay paired under one list, with an empty cell for what is absent', () => {
    const event = `step: 3 summary { value { tag: "a" } value { tag: "b" ${scalar('FLOAT', 'float_val: -0.1')} } }`;
    expect(csv('Event', [event, ''], 'summary.value.tag', 'step', 'summary.value.tensor')).toEqual([
      'a,3,',
      'b,3,-0.1',
      ',0,',
    ]);
  });

  test('never put the items of separate lists side by side', () => {
    const rows = csv('GraphDef', GRAPH, 'node[op=Add].name', 'node[name=a].op', 'node[name!=d].op');
    expect(rows).toEqual(['b.c,Const,', 'd,Const,', ',Const,Const', ',Const,Add']);
  });

  test('put what a selector picks beside its own item', () => {
    expect(csv('GraphDef', GRAPH, 'node[op=Const].op', 'node.name')).toEqual(['Const,a', ',b.c', ',d']);
    expect(csv('GraphDef', GRAPH, 'node.name', 'node[op=Add].input[-1]')).toEqual(['a,', 'b.c,a:1', 'd,a']);
  });

  test('hold a whole list in one cell', () => {
    expect(csv('GraphDef', GRAPH, 'node.name', 'node.input')).toEqual(['a,', 'b.c,"[""a"", ""a:1""]"', 'd,a']);
  });

  test('in CSV keep text from acting on a spreadsheet or a terminal', () => {
    const events = ['=1+1', '-x', 'a,"b"\\nc', '\\033[2J'].map(
      (text) => `step: -1 file_version: "${text.replaceAll('"', '\\"')}"`,
    );
    expect(csv('Event', events, 'step', 'file_version')).toEqual([
      "-1,'=1+1",
      "-1,'-x",
      '-1,"a,""b""\nc"',
      '-1,\\u001b[2J',
    ]);
  });

  test('in CSV are the same before and after the first thousand', () => {
    const values = [
      scalar('FLOAT', 'float_val: -0.1'),
      scalar('INT64', 'int64_val: -9007199254740993'),
      scalar('BOOL', ''),
      '',
    ];
    const events = values.flatMap((value) =>
      ['a/b_1', '', '-x'].map((tag) => `wall_time: 0.1 step: -2 summary { value { tag: "${tag}" ${value} } }`),
    );
    const fields = ['wall_time', 'step', 'summary.value.tag', 'summary.value.tensor'];
    for (const event of events) {
      const bytes = bytesOf(typeOf('Event'), event);
      expect(new Set(csv('Event', Array(1001).fill(bytes), ...fields)).size).toBe(1);
    }
  });

  test('in a table line up, wide characters too', () => {
    const table = ask('NodeDef', ['name: "損失" op: "x"', 'name: "layer" op: "y"'], {
      format: 'table',
      fields: ['name', 'op'],
    });
    expect(table).toBe('name   op\n損失   x\nlayer  y\n');
  });
});

test('statistics count each field and map key, and give its range', () => {
  const feature = (key, list) => `feature { key: "${key}" value { ${list} } }`;
  const examples = [
    `features { ${feature('x', 'float_list { value: [0.1, nan] }')} ${feature('id', 'int64_list { value: 9007199254740993 }')} }`,
    `features { ${feature('x', 'float_list { value: -2 }')} }`,
  ];
  const { records, fields } = JSON.parse(ask('Example', examples, { format: 'json', stats: true }));
  const at = (path) => fields.find((each) => each.path === `features.feature${path}`);
  expect(records).toBe(2);
  expect(at('["x"].float_list.value')).toMatchObject({ records: 2, missing: 0, values: 3, min: -2, max: 0.1, nan: 1 });
  expect(at('["id"]')).toMatchObject({ records: 1, missing: 1 });
  expect(at('["id"].int64_list.value').max).toBe('9007199254740993');
});

test('a long path is broken, so that the table of statistics fits a terminal', () => {
  const model = 'meta_graphs { graph_def { library { function { signature { input_arg { name: "x" } } } } } }';
  const lines = ask('SavedModel', model, { stats: true }).split('\n');
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(80);
  const path = lines.slice(2).map((line) => line.trim().split(' ')[0]);
  expect(path.join('')).toBe('meta_graphs.graph_def.library.function.signature.input_arg.name');
});
