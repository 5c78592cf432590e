import { expect, it } from 'vitest';
import { NO_COLOR } from '../../../src/base/palette.ts';
import { Validation } from '../../../src/proto/binary/validation.ts';
import { wholeMessage } from '../../../src/proto/binary/values.ts';
import { MessageDiffer } from '../../../src/proto/diff/messages.ts';
import { differenceAsText } from '../../../src/proto/diff/show.ts';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { resolvePath } from '../../../src/proto/path/resolve.ts';
import { someValueAt } from '../../../src/proto/path/select.ts';
import { Schema } from '../../../src/schema/lookup.ts';

/** A side is text format, or a list of texts whose bytes are joined. Every path that is reported must lead somewhere. */
function diff(name, a, b, options) {
  const type = new Schema().findType(name);
  const sides = [a, b].map((side) => {
    const bytes = Buffer.concat([side].flat().map((text) => parseMessage(type, text)));
    return wholeMessage(new Validation(type, bytes));
  });
  const differences = [];
  new MessageDiffer(type, { rtol: 0, atol: 0, ...options }, (each) => differences.push(each)).compare(...sides);
  for (const { path } of differences.filter(({ path }) => path !== '')) {
    expect(
      sides.some((side) => someValueAt(side, resolvePath(type, path), () => true)),
      path,
    ).toBe(true);
  }
  return differences
    .map((each) => differenceAsText(each, {}, NO_COLOR))
    .join('')
    .trimEnd();
}

const tensor = (dtype, sizes, values) =>
  `dtype: DT_${dtype} tensor_shape { ${sizes.map((size) => `dim { size: ${size} }`).join(' ')} } ${values}`;

it.each([
  ['field order', 'Event', ['step: 1', 'wall_time: nan'], 'wall_time: nan step: 1'],
  ['an overridden value', 'Event', ['step: 1', 'step: 2'], 'step: 2'],
  ['an overridden oneof', 'Event', ['summary { value {} }', 'file_version: ""', 'summary {}'], 'summary {}'],
  [
    'merged messages',
    'Event',
    ['log_message { level: INFO }', 'log_message { message: "a" }'],
    'log_message { level: INFO message: "a" }',
  ],
  ['a zero written out', 'Event', '2: 0', ''],
  ['packing', 'Operation', '4: 1 4: 2', 'control_op_ids: [1, 2]'],
  [
    'map order',
    'JobDef',
    'tasks { key: 1 value: "a" } tasks { value: "b" }',
    'tasks { key: 0 value: "b" } tasks { key: 1 value: "a" }',
  ],
  [
    'storage',
    'TensorProto',
    tensor('FLOAT', [2], 'float_val: 1'),
    tensor('FLOAT', [2], 'tensor_content: "\\0\\0\\200?\\0\\0\\200?"'),
  ],
  [
    'string storage',
    'TensorProto',
    tensor('STRING', [2], 'string_val: ["a", "bc"]'),
    tensor('STRING', [2], 'tensor_content: "\\1\\2abc"'),
  ],
  ['order inside a serialized graph', 'Event', 'graph_def: "\\030\\001\\n\\000"', 'graph_def: "\\n\\000\\030\\001"'],
])('ignores %s', (_what, type, a, b) => expect(diff(type, a, b)).toBe(''));

it.each([
  ['Event', 'step: 9007199254740993', 'step: 9007199254740992', 'step: 9007199254740993 -> 9007199254740992'],
  ['Event', 'step: 4294967296', '', 'step: 4294967296 -> 0'],
  ['Event', 'file_version: ""', 'summary {}', 'file_version: "" -> (absent)\nsummary: (absent) -> {}'],
  ['Event', '99: 1 98: "a"', '99: 2', '99: 1 -> 2\n98: "a" -> (absent)'],
  [
    'NodeDef',
    'attr { key: "T" value { type: DT_HALF } }',
    'attr { key: "T" value { type: 77 } }',
    'attr["T"].type: DT_HALF -> 77',
  ],
  ['NodeDef', 'input: "a"', 'input: ["a", "\\033"]', 'input[1]: (absent) -> "\\033"'],
  ['GraphDef', 'node { name: "a" op: "b" }', '', 'node[0]: { name: "a" op: "b" } -> (absent)'],
  [
    'Operation',
    'control_op_ids: [1, 2, 3]',
    'control_op_ids: [1, 5]',
    'control_op_ids[1]: 2 -> 5\ncontrol_op_ids[2]: 3 -> (absent)',
  ],
  ['Any', '[a/tensorflow.Event] { step: 1 }', '[a/tensorflow.Event] { step: 2 }', '[tensorflow.Event].step: 1 -> 2'],
  ['TensorProto', tensor('FLOAT', [2], ''), tensor('HALF', [2, 1], ''), 'float32[2] -> float16[2,1]'],
  ['TensorProto', 'float_val: 1', 'float_val: 2', 'float_val[0]: 1 -> 2'],
  [
    'TensorProto',
    tensor('RESOURCE', [], 'resource_handle_val { name: "a" }'),
    tensor('RESOURCE', [], 'resource_handle_val { name: "b" }'),
    'resource_handle_val[0].name: "a" -> "b"',
  ],
  [
    'NodeDef',
    'attr { key: "é]\\n" value { i: 1 } }',
    'attr { key: "é]\\n" value { i: 2 } }',
    'attr["é]\\n"].i: 1 -> 2',
  ],
  [
    'JobDef',
    'tasks { key: 2 value: "a" } tasks { key: 3 value: "b" }',
    'tasks { key: 1 value: "a" } tasks { key: 3 value: "c" }',
    'tasks[2]: "a" -> (absent)\ntasks[3]: "b" -> "c"\ntasks[1]: (absent) -> "a"',
  ],
  ['JobDef', 'tasks { key: -1 value: "a" }', '', 'tasks[-1]: "a" -> (absent)'],
  ['Event', '99: 1 99: 0x00000002', '99: 1', '99[1]: 0x00000002 -> (absent)'],
  ['Event', '2: "a" step: 1', 'step: 1', '2: "a" -> (absent)'],
  ['Event', 'graph_def: "\\n\\003\\n\\001a"', 'graph_def: "\\n\\003\\n\\001b"', 'graph_def.node[0].name: "a" -> "b"'],
  [
    'NodeDef',
    'attr { key: "config_proto" value { s: "\\020\\001" } }',
    'attr { key: "config_proto" value { s: "\\020\\002" } }',
    'attr["config_proto"].s.intra_op_parallelism_threads: 1 -> 2',
  ],
  [
    'AttrValue',
    `tensor { ${tensor('INT32', [], 'int_val: 1')} }`,
    `tensor { ${tensor('INT32', [], 'int_val: 3')} }`,
    'tensor: 1 -> 3, off by 2',
  ],
])('%s: %s against %s', (type, a, b, expected) => expect(diff(type, a, b)).toBe(expected));

it('gives the first and the worst element of a tensor', () => {
  const [a, b] = ['[1, 2, 3, 4]', '[1, 2.1, 13, 4]'].map(
    (list) => `tensor { ${tensor('FLOAT', [2, 2], `float_val: ${list}`)} }`,
  );
  expect(diff('AttrValue', a, b)).toBe(
    'tensor: float32[2,2] differs in 2 of 4 elements\n  first at [0,1]: 2 -> 2.1\n  worst at [1,0]: 3 -> 13, off by 10',
  );
  expect(diff('AttrValue', a, b, { rtol: 0.05 })).toMatch(/1 of 4/);
  expect(diff('AttrValue', a, b, { atol: 10 })).toBe('');
});

it.each([
  ['FLOAT', 'float_val: nan', 'float_val: 1', /nan -> 1(\.0)?, off by inf/],
  ['DOUBLE', 'double_val: 1', 'double_val: inf', /1 -> inf/],
  ['BOOL', 'bool_val: true', '', /true -> false/],
  ['STRING', 'string_val: "a"', 'string_val: "b"', /"a" -> "b"/],
])('lets no tolerance hide a difference in %s', (dtype, a, b, expected) => {
  expect(diff('TensorProto', tensor(dtype, [], a), tensor(dtype, [], b), { rtol: 9, atol: 9 })).toMatch(expected);
});

it('keeps 64-bit and complex elements exact', () => {
  const of = (dtype, a, b) => diff('TensorProto', tensor(dtype, [1], a), tensor(dtype, [1], b));
  expect(of('INT64', 'int64_val: 9007199254740993', 'int64_val: 9007199254740992')).toMatch(/off by 1$/);
  expect(of('COMPLEX128', 'dcomplex_val: [1, 2]', 'dcomplex_val: [4, -2]')).toMatch(/1\+2j -> 4-2j, off by 5$/);
});

it('compares huge constants without expanding them', () => {
  const [a, b] = ['[1, 2]', '1'].map((list) => tensor('INT32', [1e6, 1e6], `int_val: ${list}`));
  expect(diff('TensorProto', a, b)).toMatch(/999,999,999,999 of 1,000,000,000,000 elements\n {2}first at \[0,1\]/);
});

it('shows long strings from where they part', () => {
  const [a, b] = ['x', 'y'].map((end) => `name: "${'a'.repeat(500)}${end}"`);
  expect(diff('NodeDef', a, b)).toMatch(/^name: \.\.\."a{8}x" \(501 bytes, shown from 492\) -> \.\.\."a{8}y"/);
});

it('gives an infinite complex number no tolerance, as numpy.isclose does not', () => {
  const [a, b] = [100, 1].map((imaginary) => tensor('COMPLEX64', [], `scomplex_val: [inf, ${imaginary}]`));
  expect(diff('TensorProto', a, b, { rtol: 1e-9 })).toContain('inf+100j -> inf+1j');
});

const nodes = (...names) => names.map((name) => `node { name: "${name[0]}" op: "${name}" }`).join(' ');

it.each([
  [nodes('a', 'b', 'c'), nodes('a', 'x', 'b', 'c'), 'node[name=x]: (absent) -> { name: "x" op: "x" }'],
  [nodes('a', 'b1'), nodes('b2', 'a'), 'node[name=b].op: "b1" -> "b2"'],
  [nodes('a', 'a1'), nodes('a', 'a2'), 'node[name=a][1].op: "a1" -> "a2"'],
  [nodes(']1'), nodes(']2'), 'node[name="]"].op: "]1" -> "]2"'],
  ['node { op: "a" }', 'node { op: "b" }', 'node[0].op: "a" -> "b"'],
])('matches items by a key: %s against %s', (a, b, expected) => {
  for (const key of ['name', 'node.name']) expect(diff('GraphDef', a, b, { keys: [key] })).toBe(expected);
});

it.each([
  ['node', []],
  ['node.op', ['node[1].attr["k"].i']],
  ['node[0]', ['node[1].op', 'node[1].attr["k"].i']],
  ['node[-1].op', ['node[0].op', 'node[1].attr["k"].i']],
  ['node[name=b].attr.k', ['node[0].op', 'node[1].op']],
  ['node.attr.other', ['node[0].op', 'node[1].op', 'node[1].attr["k"].i']],
  ['1.2', ['node[1].attr["k"].i']],
])('ignores %s', (path, left) => {
  const [a, b] = [1, 2].map(
    (n) => `${nodes(`a${n}`)} node { name: "b" op: "${n}" attr { key: "k" value { i: ${n} } } }`,
  );
  expect(diff('GraphDef', a, b, { ignore: [path] }).match(/^[^:]+/gm) ?? []).toEqual(left);
});

it('refuses a key or an ignored path that nothing has', () => {
  expect(() => diff('GraphDef', '', '', { keys: ['nmae'] })).toThrow('--key nmae');
  expect(() => diff('GraphDef', '', '', { ignore: ['wall_time'] })).toThrow('GraphDef has no field wall_time');
});
