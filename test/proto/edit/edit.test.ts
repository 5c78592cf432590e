import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileChanges } from '../../../src/proto/edit/changes.ts';
import { editSource } from '../../../src/proto/edit/source-editor.ts';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { formatOf } from '../../../src/proto/encode/source-format.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { Schema } from '../../../src/schema/lookup.ts';
import { UNTYPED } from '../../../src/schema/message-type.ts';
import { anyMessage } from '../binary/wire.ts';

const schema = new Schema();
const hexOf = (bytes) => Buffer.from(bytes).toString('hex');
const parse = (type, text) => hexOf(parseMessage(schema.findType(type), text));

/** A change with a `-` in front is an `--unset`. */
const editorOf = (type, changes) =>
  compileChanges(
    type ? schema.findType(type) : UNTYPED,
    changes.map((text) => (text[0] === '-' ? { flag: 'unset', text: text.slice(1) } : { flag: 'set', text })),
    { schema },
  );
const edit = (type, hex, ...changes) =>
  hexOf(editorOf(type, changes).apply(Buffer.from(hex.replaceAll(' ', ''), 'hex')));

function failure(work) {
  try {
    return work();
  } catch (error) {
    return `${error.kind}: ${error.message} | ${error.hint}`;
  }
}

describe('--set', () => {
  const set = (type, text, assignments) => edit(type, parse(type, text), ...assignments);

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
    [
      'GraphDef',
      'node { name: "a" } node { name: "b" }',
      ['node[name=b].op=X'],
      'node { name: "a" } node { name: "b" op: "X" }',
    ],
    ['GraphDef', 'node { name: "a" op: "X" } node { op: "X" }', ['-node.op'], 'node { name: "a" } node {}'],
    ['GraphDef', 'node { op: "X" } node { op: "Y" } node { op: "X" }', ['-node[op=X]'], 'node { op: "Y" }'],
    ['GraphDef', '', ['-versions.producer', 'node[name=a].op=X'], ''],
    ['NodeDef', 'attr { key: "é" } attr { key: "b" }', ['-attr[é]'], 'attr { key: "b" }'],
    ['Operation', 'control_op_ids: [1,300,3]', ['-control_op_ids[1]'], 'control_op_ids: [1,3]'],
    ['Event', 'graph_def: "\\n\\003\\n\\001a"', ['graph_def.node[0].name=bc'], 'graph_def: "\\n\\004\\n\\002bc"'],
    [
      'Any',
      '[a/tensorflow.Event] { step: 1 }',
      ['[tensorflow.Event].step=2', '[tensorflow.NodeDef].name=x'],
      '[a/tensorflow.Event] { step: 2 }',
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

it.each([
  [
    'fields out of order and padded',
    'Event',
    '7a8100 61 9000 8100 09 0000000000000000',
    'step=2',
    '7a8100 61 9000 02 09 0000000000000000',
  ],
  ['a padded length that stays', 'Event', '3a8200 0801', 'session_log.status=STOP', '3a8200 0802'],
  ['a list that is not packed', 'Operation', '2001 0807 2002', 'control_op_ids[1]=300', '2001 0807 20ac02'],
  ['a value given twice', 'Event', '1001 7801 1002', 'step=3', '7801 1003'],
  ['a oneof that had been overridden', 'Event', '1a0161 2a00', '-summary', ''],
  ['a message in two parts', 'Event', '3a020801 1001 3a031a0161', 'session_log.status=STOP', '1001 3a0508021a0161'],
  ['a known number of the wrong wire type', 'Event', '120161', 'step=1', '120161 1001'],
  ['a varint', undefined, '0802 1204 08e0d403 1801', '2.1=-1', '0802 120b 08ffffffffffffffffff01 1801'],
  ['digits in a string', undefined, '1a0161', '3=12', '1a023132'],
  ['a float', undefined, '150000803f', '2=7.5', '150000f040'],
  ['a double', undefined, '11000000000000f03f', '2=-2.0', '1100000000000000c0'],
  ['a group', undefined, '0b 1b0801 1c 1001 8c00', '1.2=300', '0b 1b0801 1c 10ac02 8c00'],
  ['one of several', undefined, '0801 1000 0802', '1[-1]=7', '0801 1000 0807'],
  ['a new message', undefined, '0801 2801', '4.1=a', '0801 22030a0161 2801'],
])('changes nothing else, given %s', (_what, type, before, change, after) => {
  expect(edit(type, before, change)).toBe(after.replaceAll(' ', ''));
});

it.each([
  ['150000803f', '2=7', /^usage: .* write 7.0 for a float, or 0x00000007 for an integer/],
  ['', '2=0.5', /^usage: .* 0x3f000000 as a float, or 0x3fe0000000000000 as a double/],
  ['0801', '1=abc', /^usage: .* holds an integer/],
  ['08010802', '1=3', /^usage: .* comes 2 times/],
  ['1a0161', '3.1=2', /^input: .* field 3 does not hold a message/],
])('does not guess in %s with %s', (hex, change, expected) => {
  expect(failure(() => edit(undefined, hex, change))).toMatch(expected);
});

it('gives back any message when a field is added and then removed', () => {
  const property = fc.property(anyMessage(schema.findType('Operation'), { unknown: true, depth: 2 }), (bytes) => {
    const added = edit('Operation', hexOf(bytes), `attrs[added].s=${'x'.repeat(200)}`);
    expect(added.length).toBeGreaterThan(2 * bytes.length + 400);
    expect(edit('Operation', added, '-attrs[added]')).toBe(hexOf(bytes));
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

describe('text format', () => {
  const editedText = (type, text, changes) =>
    String(editSource(schema.findType(type), formatOf(text), Buffer.from(text), editorOf(type, changes), schema));

  it.each([
    ['Event', '# why\nstep: 0x10  # hex\nwall_time: 1e0\n', ['step=3'], '# why\nstep: 3  # hex\nwall_time: 1e0\n'],
    [
      'Event',
      'step: 1\r\nsession_log {\r\n}\r\n',
      ['-step', 'session_log.msg=a'],
      'session_log {\r\n  msg: "a"\r\n}\r\n',
    ],
    [
      'Event',
      '# all\n# record 1\nstep: 1\n# record 2',
      ['step=2'],
      '# all\n# record 1\nstep: 2\n# record 2\nstep: 2\n',
    ],
    ['Event', '3: "a"  # by number\n', ['file_version=b'], 'file_version: "b"\n'],
    ['Operation', 'control_op_ids: [1, 2]  # ids', ['control_op_ids[0]=5'], 'control_op_ids: [5, 2]  # ids'],
    [
      'GraphDef',
      "node { name: 'a' }  # A\nnode { name: 'b', }\nnode { name: 'c' }\n",
      ['node[0].op=X', '-node[name=c]'],
      "node { name: 'a' op: \"X\" }  # A\nnode { name: 'b', }\n",
    ],
    [
      'TensorProto',
      'float_val: 1.50 # a\nfloat_val: 2 # b\n',
      ['float_val[1]=7'],
      'float_val: 1.50 # a\nfloat_val: 7 # b\n',
    ],
    ['NodeDef', "input: ['x', # a\n 'y']", ['input[1]=z', 'input[2]=w'], `input: ['x', # a\n "z",\n "w"]`],
    ['GraphDef', "node [{ name: 'a' }, < # b\n>]", ['-node[0]', 'node[0].op=X'], 'node [< # b\n  op: "X"\n>]'],
    [
      'google.rpc.Status',
      'details { [a.b/tensorflow.Event] { step: 1 # c\n} }',
      ['details[0].[tensorflow.Event].step=2'],
      'details { [a.b/tensorflow.Event] { step: 2 # c\n} }',
    ],
    [
      'Event',
      '{"step": 1, "wall_time": 1e0}\n{}\n',
      ['file_version=a'],
      '{"step": 1, "wall_time": 1e0, "file_version": "a"}\n{"fileVersion":"a"}\n',
    ],
    [
      'Event',
      '{\r\n\t"step": 1,\r\n\t"wallTime": null\r\n}',
      ['-step', 'wall_time=2', 'session_log.msg=a'],
      '{\r\n\t"wallTime": 2,\r\n\t"sessionLog": {\r\n\t\t"msg": "a"\r\n\t}\r\n}',
    ],
    [
      'Features',
      '{"feature":{"a_b":{"int64List":{"value":[1,2]}},"c":{}}}',
      ['feature[a_b].int64_list.value[-1]=9', '-feature[c]'],
      '{"feature":{"a_b":{"int64List":{"value":[1,"9"]}}}}',
    ],
    ['NodeDef', '{\n "input": []\n}', ['input=x'], '{\n "input": [\n  "x"\n ]\n}'],
    ['google.protobuf.Struct', '{"a":[1.0,2]}', ['fields[a].list_value.values[1].bool_value=true'], '{"a":[1.0,true]}'],
    ['google.protobuf.Struct', '{"a": 1.0}', ['fields[b].string_value=x'], '{"a": 1.0, "b": "x"}'],
    [
      'google.rpc.Status',
      '{"details":[{"step":1,"@type":"a.b/tensorflow.Event"}]}',
      ['details[0].[tensorflow.Event].wall_time=2'],
      '{"details":[{"step":1,"@type":"a.b/tensorflow.Event","wallTime":2}]}',
    ],
  ])('keeps what is not changed in %s %j', (type, text, changes, expected) => {
    expect(editedText(type, text, changes)).toBe(expected);
  });

  it('comes out as the edited bytes do, with its comments', () => {
    const type = schema.findType('Operation');
    const changes = ['-op_inputs[0]', 'attrs[T].type=DT_HALF', 'control_op_ids[0]=1', 'id=0', 'name=a'];
    const print = (bytes) => formatMessage(type, bytes, { format: 'text' });
    const property = fc.property(anyMessage(type, { depth: 2 }), (bytes) => {
      const text = `# kept\n${print(bytes)}\n`;
      const edited = editedText('Operation', text, changes);
      expect(edited).toMatch(/^# kept\n/);
      expect(print(parseMessage(type, edited))).toBe(
        print(editorOf('Operation', changes).apply(parseMessage(type, text))),
      );
    });
    fc.assert(property, { seed: 4, numRuns: 100 });
  });

  it('leaves indented JSON indented', () => {
    const type = schema.findType('NodeDef');
    const changes = ['-input[0]', 'attr[T].list.i[0]=1', '-attr[a]', 'op=', 'experimental_type.args[0].s=x'];
    const anyNode = fc.record({
      op: fc.string(),
      input: fc.array(fc.string()),
      attr: fc.dictionary(fc.constantFrom('a', 'T', 'z'), fc.constant({ b: true })),
    });
    const property = fc.property(anyNode, (node) => {
      const text = JSON.stringify({ name: 'n', ...node }, null, 4);
      const edited = editedText('NodeDef', text, changes);
      expect(edited).toMatch(/^\{\n {4}"name": "n",\n/);
      const expected = editorOf('NodeDef', changes).apply(parseMessage(type, text));
      expect(parse('NodeDef', edited)).toBe(hexOf(expected));
    });
    fc.assert(property, { seed: 4, numRuns: 50 });
  });
});
