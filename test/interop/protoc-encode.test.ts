import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseMessage } from '../../src/proto/encode/parse-message.ts';
import { Schema } from '../../src/schema/lookup.ts';
import { loadUserSchema } from '../../src/schema/user-schema.ts';
import { ROOT, tempDir } from '../support/cli.ts';
import { BUF, PEERS, PROTOC, protocSchemaArgs } from './support/peers.ts';

const OWN = join(ROOT, 'test/schema/protos');
const OWN_FILES = ['legacy.proto', 'modern.proto'];
const ALL = join(tempDir(), 'all.binpb');
const OWN_SET = join(tempDir(), 'own.binpb');

const run = (program, args, input) => spawnSync(program, args, { input, maxBuffer: 2 ** 30 });
execFileSync(PROTOC, [
  `-I${OWN}`,
  ...protocSchemaArgs(),
  ...OWN_FILES,
  'streams.proto',
  '--include_imports',
  `-o${ALL}`,
]);
execFileSync(PROTOC, [`-I${OWN}`, `-I${join(PEERS, 'tools/include')}`, ...OWN_FILES, `-o${OWN_SET}`]);

const protoc = (mode, type, input) => run(PROTOC, [`--descriptor_set_in=${ALL}`, `--${mode}=${type}`], input);
const buf = (type, json) =>
  run(BUF, ['convert', ALL, '--type', type, '--from', '-#format=json', '--to', '-#format=binpb'], json);

/** protoc's printing of some bytes, which sorts maps and so compares by meaning. */
function meaning(type, bytes) {
  const { status, stdout, stderr } = protoc('decode', type, bytes);
  expect(status, String(stderr)).toBe(0);
  return stdout.toString('latin1');
}

const schemasFor = (type) =>
  type.startsWith('lab.')
    ? [loadUserSchema(OWN_FILES, [OWN]), loadUserSchema([OWN_SET], []), loadUserSchema([ALL], [])]
    : [new Schema(), loadUserSchema([ALL], [])];
const ours = (schema, type, text, format) => Buffer.from(parseMessage(schema.findType(type), text, { schema, format }));

const TENSOR = 'tensorflow.TensorProto';
const OPERATION = 'tensorflow.eager.Operation';
const nested = (levels) => 'args { '.repeat(levels) + '} '.repeat(levels);

describe('text format', () => {
  it.each([
    [TENSOR, 'int64_val: [9223372036854775807, -9223372036854775808, 9007199254740993, 0x7f, 017, - 1]'],
    [TENSOR, 'uint64_val: 18446744073709551615 uint32_val: 4294967295 int_val: -2147483648'],
    [TENSOR, 'float_val: [-0, -0.0, nan, inf, -Infinity, 1e-45, 3.4028235e38, 1e39, .5f, 1., 16777217]'],
    [TENSOR, 'double_val: [5e-324, 1.7976931348623157e308, -0, 0.1] bool_val: [t, False, 1]'],
    [TENSOR, String.raw`dtype: 77 string_val: "\000\377\x7\a\?" 'é"' string_val: "\u00e9\U0001f600" string_val: ""`],
    [TENSOR, 'dtype: -1; tensor_shape < dim: [{ size: -1 }, { name: "\ufeffx" }], > # the end'],
    ['tensorflow.Event', 'wall_time: -0 file_version: ""'],
    ['tensorflow.WorkerHeartbeatRequest', 'shutdown_mode: DEFAULT watchdog_config {} exit_code { exit_code: -1 }'],
    [
      OPERATION,
      'attrs { key: "__proto__" value { i: 0 } } attrs { key: "7" value {} } attrs { key: "" value { f: -0 } }',
    ],
    [OPERATION, 'attrs: [{ key: "constructor" value { b: false } }, { value { s: "" } key: "1" }]'],
    ['tensorflow.ClusterDef', 'job { tasks { key: -1 value: "a" } tasks { key: 0 value: "" } }'],
    ['tensorflow.GraphDebugInfo', 'frames_by_id { key: 18446744073709551615 value { line: 0 } }'],
    ['tensorflow.MetaGraphDef.MetaInfoDef', 'any_info { [type.googleapis.com/tensorflow.Event] { step: 1 } }'],
    ['tensorflow.FullTypeDef', nested(99)],
    ['lab.Trial', String.raw`name: "\377" retries: 3 outcome: FAILED DataPoint { x: -1 y: 0 } DataPoint {}`],
    ['lab.Trial', 'name: "" loose: [1, 2] tight: [1, 2] a_b_c: 1 Odd__name_: 2 note { text: "a" } retired: 1'],
    ['lab.Trial', 'name: "" by_id { key: 12345678 value: "a" } by_offset { key: -1234567 value: FAILED }'],
    ['lab.Trial', 'name: "" [lab.run_label]: "a" [lab.side_notes] { text: "b" } [lab.extrainfo] { level: 1 }'],
    ['lab.Trial', 'name: "" by_flag { key: false value: "" } detail { [type.googleapis.com/lab.Note] { text: "a" } }'],
    ['lab.modern.Reading', 'explicit: 0 implicit: 0 expanded: [1, 2] packed: [1, 2] inner { explicit: 1 }'],
    ['lab.modern.Reading', 'took { seconds: 1 } extra { fields { key: "a" value { null_value: NULL_VALUE } } }'],
  ])('%s %s', (type, text) => {
    const theirs = protoc('encode', type, text);
    expect(theirs.status, String(theirs.stderr)).toBe(0);
    for (const schema of schemasFor(type)) {
      const bytes = ours(schema, type, text, 'text');
      // protoc writes the entries of a map in no fixed order.
      if (/key:.*key:/.test(text)) expect(meaning(type, bytes)).toBe(meaning(type, theirs.stdout));
      else expect(bytes.toString('hex')).toBe(theirs.stdout.toString('hex'));
      expect(bytes.length).toBe(theirs.stdout.length);
    }
  });

  it.each([
    [TENSOR, 'int64_val: 9223372036854775808'],
    [TENSOR, 'uint32_val: -1'],
    [TENSOR, 'int_val: 1.5'],
    [TENSOR, 'dtype: constructor'],
    [TENSOR, 'dtype: "DT_FLOAT"'],
    [TENSOR, 'dtype: DT_FLOAT dtype: DT_HALF'],
    [TENSOR, 'tensorShape {}'],
    [TENSOR, 'bool_val: 2'],
    [TENSOR, String.raw`string_val: "\q"`],
    [TENSOR, 'tensor_shape { dim {}'],
    [TENSOR, 'tensor_shape { dim {} >'],
    [TENSOR, 'string_val: "a"...'],
    [OPERATION, 'attrs { key: "a" key: "b" }'],
    [OPERATION, 'attrs { value { i: 1 f: 2 } }'],
    ['lab.Trial', 'name: "" outcome: 7'],
  ])('refuses as protoc does: %s %s', (type, text) => {
    expect(protoc('encode', type, text).status).toBe(1);
    expect(() => ours(schemasFor(type)[0], type, text, 'text')).toThrow(/^line 1, column \d\d?: /);
  });

  it('reads back unknown fields as protoc prints them', () => {
    const type = 'tensorflow.WorkerHeartbeatRequest';
    const hex =
      '1204080178071a03a2060078ffffffffffffffffff018101efcdab89674523018d010100000092010300ff279a010408011200';
    const bytes = Buffer.from(hex, 'hex');
    expect(ours(new Schema(), type, meaning(type, bytes), 'text')).toEqual(bytes);
  });
});

describe('JSON', () => {
  it.each([
    [TENSOR, '{"int64Val":[9223372036854775807,-9007199254740993,"9007199254740993",9.007199254740993e15,"1e18"]}'],
    [TENSOR, '{"uint64_val":[18446744073709551615],"intVal":["7",1e2,1.0],"dtype":77,"tensorShape":null}'],
    [TENSOR, '{"floatVal":[-0,"NaN","-Infinity",3.4028235e+38,"1.5",1e-45],"doubleVal":[12345678901234567890]}'],
    [TENSOR, '{"stringVal":["-_8","+/8=",""],"tensorContent":"AA"}'],
    ['tensorflow.Event', '{"wallTime":-0.0,"fileVersion":""}'],
    ['tensorflow.Event', '{"wallTime":0,"fileVersion":"a=b [1234567890123456789] \\ud83d\\ude00"}'],
    [OPERATION, '{"attrs":{"__proto__":{"i":"0"},"7":{},"":{"f":-0}}}'],
    ['tensorflow.GraphDebugInfo', '{"framesById":{"18446744073709551615":{"line":0},"12345678":{}}}'],
    ['google.protobuf.Any', '{"wallTime":-0,"step":9007199254740993,"@type":"type.googleapis.com/tensorflow.Event"}'],
    ['google.protobuf.Any', '{"@type":"type.googleapis.com/google.protobuf.Int64Value","value":9007199254740993}'],
    ['lab.Trial', '{"name":"","datapoint":[{"x":-1}],"aBC":1,"odd one":2,"byFlag":{"false":""},"[lab.run_label]":"a"}'],
    ['lab.Trial', '{"name":"","byOffset":{"-9223372036854775808":"PASSED"},"[lab.extrainfo]":{"level":1}}'],
    ['lab.modern.Reading', '{"took":"-1.5s","at":"2024-02-29T12:00:00.25+01:00","big":9007199254740993,"small":-0}'],
    ['lab.modern.Reading', '{"explicit":0,"implicit":0,"extra":{"a":[null,9007199254740993,{"__proto__":true}]}}'],
  ])('%s %s', (type, json) => {
    const theirs = buf(type, json);
    expect(theirs.status, String(theirs.stderr)).toBe(0);
    for (const schema of schemasFor(type)) {
      const bytes = ours(schema, type, json, 'json');
      expect(meaning(type, bytes)).toBe(meaning(type, theirs.stdout));
      expect(bytes.length).toBe(theirs.stdout.length);
    }
  });

  it.each([
    [TENSOR, '{"int64Val":[9223372036854775808]}'],
    [TENSOR, '{"int64Val":[9007199254740993.5]}'],
    [TENSOR, '{"floatVal":[1e39]}'],
    [TENSOR, '{"floatVal":[null]}'],
    [TENSOR, '{"floatVal":1}'],
    [TENSOR, '{"dtype":1,"dtype":2}'],
    [TENSOR, '{"intVal":[],"int_val":[]}'],
    [TENSOR, '{"tensorContent":"AA==AAAA"}'],
    [TENSOR, '{"tensorContent":"A"}'],
    [TENSOR, '{"tensorContent":"AA!A"}'],
    [TENSOR, '{"tensorContent":"AAAA===="}'],
    [TENSOR, '{"tensorContent":"===="}'],
    [OPERATION, '{"name":"\\ud800"}'],
    [OPERATION, '{"name":12345678901234567890}'],
    ['tensorflow.ClusterDef', '{"job":[{"tasks":{"x":"a"}}]}'],
    ['lab.Trial', '{"retries":1}'],
    ['lab.modern.Reading', '{"took":"1 s"}'],
  ])('refuses as buf does: %s %s', (type, json) => {
    expect(buf(type, json).status).not.toBe(0);
    expect(() => ours(schemasFor(type)[0], type, json, 'json')).toThrow(/^line 1, column \d\d?: /);
  });
});
