import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkMessage } from '../../src/proto/binary/check.ts';
import { parseMessage } from '../../src/proto/encode/parse-message.ts';
import { formatMessage } from '../../src/proto/print/printer.ts';
import { builtInType } from '../../src/schema/type-source.ts';
import { anyDamaged, anyMessage, join, len, nest, packedFloats, SAMPLE_DIR, sample } from '../proto/binary/wire.ts';
import { tfwire } from '../support/cli.ts';
import { PROTOC, protocSchemaArgs } from './support/peers.ts';

const SCALE = Number(process.env.TFWIRE_FUZZ ?? 1);
const SAMPLES = [`-I${SAMPLE_DIR}`, 'modern.proto', 'legacy.proto'];

function protoc(action, type, input) {
  const schema = type.name.startsWith('sample.') ? SAMPLES : protocSchemaArgs();
  const { status, stdout } = spawnSync(PROTOC, [`--${action}=${type.name}`, ...schema], {
    input,
    maxBuffer: 2 ** 30,
  });
  return status === 0 ? stdout : undefined;
}

/** protoc prints every entry for a map key that comes twice, though its parsers keep only the last. */
function withoutOverwrittenEntries(text) {
  const entry = /^( *)((?:size_)?by_\w+ \{\n\1 {2}key: .*\n)(?:\1 .*\n)*\1\}\n(?=\1\2)/gm;
  return text.replace(entry, '');
}

const withoutUnknown = (text) => `${text}\n`.replace(/^( *)\d+(?::.*| \{.*\n(?:\1 .*\n)*\1\})\n/gm, '');
const topLevelFields = (text) => text.trimEnd().split(/\n(?=[^ }])/);

/** The texts may differ only where protoc's braces would not give the bytes back, and in the marks on groups. */
function expectSameText(type, bytes) {
  const theirs = topLevelFields(withoutOverwrittenEntries(protoc('decode', type, bytes).toString()));
  const ours = topLevelFields(formatMessage(type, bytes, { format: 'text' }));
  expect(ours.length).toBe(theirs.length);
  const encoded = (text) => Buffer.from(parseMessage(type, text, { format: 'text' }));
  for (const [index, text] of ours.entries()) {
    if (text.replace(/ \{ {2}# group$/gm, ' {') === theirs[index]) continue;
    // Our encoder takes empty braces for a group, which protoc's text does not say.
    const isLossy = /^ *\d+ \{\n *\}/m.test(theirs[index]) || !encoded(theirs[index]).equals(encoded(text));
    if (!isLossy) expect(text).toBe(theirs[index]);
    // Nothing but unknown fields may differ.
    expect(withoutUnknown(text)).toBe(withoutUnknown(theirs[index]));
  }
}

describe('text is byte for byte what protoc prints', () => {
  test.each(['Modern', 'Legacy'])('for %s messages with shuffled, repeated and unknown fields', (name) => {
    const messages = fc.sample(anyMessage(sample(name), { unknown: true }), { seed: 3, numRuns: 1000 * SCALE });
    expectSameText(sample(`${name}List`), Buffer.concat(messages.map((bytes) => len(1, bytes))));
  });

  test('for floats and doubles of every size', () => {
    const random = fc.sample(fc.noBias(fc.integer()), { seed: 5, numRuns: 60_000 * SCALE });
    const bits = Int32Array.from(random).buffer;
    const decimals = random.map((n, index) => Number(`${n % 10 ** (1 + (index % 9))}e${(index % 53) - 32}`));
    const halves = random.map((n, index) => (n % 2 ** (1 + (index % 30))) * 2 ** ((index % 67) - 50));
    const ratios = random.map((n, index) => (n / 7) * 10 ** ((index % 29) - 17));
    const edges = Array.from({ length: 640 }, (_, n) => Number(`1e${n - 325}`)).flatMap((power) =>
      [0, 2 ** -53, -(2 ** -52), 2 ** -24, -(2 ** -23), 5e-7, 5e-16].map((step) => power * (1 - step)),
    );
    const values = [...decimals, ...halves, ...ratios, ...edges, -0, Number.MAX_VALUE, 2 ** -1022, 2 ** -126];
    const doubles = len(24, new Uint8Array(bits), new Uint8Array(Float64Array.from(values).buffer));
    expectSameText(sample('Modern'), join(doubles, len(26, new Uint8Array(bits), packedFloats(values))));
  });

  test('for unknown bytes that may or may not be messages', () => {
    const nearly = fc.sample(anyDamaged(anyMessage(sample('Legacy'), { unknown: true })), {
      seed: 9,
      numRuns: 1000 * SCALE,
    });
    const short = fc.sample(fc.uint8Array({ maxLength: 14 }), { seed: 9, numRuns: 20_000 * SCALE });
    const deep = Array.from({ length: 14 }, (_, depth) => nest(1, depth, Buffer.from([0x0b, 0x08, 0x01, 0x0c])));
    expectSameText(sample('Modern'), Buffer.concat([...nearly, ...short, ...deep].map((bytes) => len(999, bytes))));
  });
});

test.each(['Modern', 'Legacy'])('%s messages are refused exactly when protoc refuses them', (name) => {
  const type = sample(name);
  const damaged = fc.sample(anyDamaged(anyMessage(type, { unknown: true, depth: 1 })), {
    seed: 11,
    numRuns: 150 * SCALE,
  });
  const deep = [100, 101].map((depth) => nest(name === 'Modern' ? 17 : 9, depth));
  for (const bytes of [...damaged, ...deep]) {
    const check = expect(() => checkMessage(type, bytes), bytes.toString('hex'));
    if (protoc('decode', type, bytes)) check.not.toThrow();
    else check.toThrow();
  }
});

const AWKWARD = String.raw`"gr\303\266\303\237e \"q\" 'a' \\ \n\t\000\033[2J \360\237\230\200 # }"`;
const SHAPE = `{ dim { size: -1 name: ${AWKWARD} } dim { size: 9223372036854775807 } dim {} unknown_rank: true }`;
const HANDLE = `op_id: -9223372036854775808 output_num: -2147483648 device: ${AWKWARD} op_device: " " dtype: 999
  resource_dtypes_and_shapes { dtype: DT_BFLOAT16 shape ${SHAPE} } resource_dtypes_and_shapes {}`;

const MAIN_MESSAGES = {
  'tensorflow.WorkerHeartbeatRequest':
    'shutdown_mode: -7 watchdog_config { timeout_ms: 9007199254740993 } exit_code { exit_code: -1 }',
  'tensorflow.WorkerHeartbeatResponse': String.raw`health_status: 42 hostname: ${AWKWARD}
    worker_log { wall_time: -0 step: -9007199254740993 file_version: "" } worker_log {}
    worker_log { wall_time: nan graph_def: "\377\000" } worker_log { wall_time: 5e-324 session_log {} }
    worker_log { wall_time: 1700000000.1234567 log_message { level: FATAL message: ${AWKWARD} } }
    worker_log { wall_time: -inf summary { value { simple_value: -0 } value { simple_value: 3.4028235e38 } } }`,
  'tensorflow.CreateWorkerSessionRequest': `session_handle: ${AWKWARD} isolate_session_state: true
    server_def { job_name: "w" task_index: 2147483647 default_session_config { device_count { key: "" value: 0 } }
      cluster { job { name: "w" tasks { key: -1 value: "" } tasks { key: 10 value: "b" } tasks { key: 2 value: "a" } } } }
    cluster_device_attributes { memory_limit: -1 incarnation: 18446744073709551615 locality {} }
    master_task: "/job:m" master_incarnation: -9223372036854775807`,
  'tensorflow.eager.Operation': String.raw`id: -1 name: ${AWKWARD} control_op_ids: [0, -1, 9223372036854775807]
    attrs { key: "__proto__" value { i: 0 } } attrs { key: "" value {} } attrs { key: "10" value { b: false } }
    attrs { key: "9" value { s: "\200" } } attrs { key: ${AWKWARD} value { list { f: [-0, nan, inf, 1e-45, 0.1] } } }
    attrs { key: "constructor" value { func { attr { key: "toString" value { shape ${SHAPE} } } } } }
    device: "/" is_component_function: true func_step_id: -9223372036854775808 is_function: true
    op_inputs { remote_handle { ${HANDLE} } } op_inputs {}
    op_inputs { tensor { dtype: DT_UINT64 uint64_val: 18446744073709551615 double_val: 0.30000000000000004 } }`,
  'tensorflow.eager.RemoteTensorHandle': HANDLE,
};

describe.each(Object.entries(MAIN_MESSAGES))('%s with awkward values', (name, text) => {
  const type = builtInType(name);
  const theirs = () => protoc('encode', type, text);
  const meaning = (bytes) => protoc('decode', type, bytes).toString();

  test('is read as protoc wrote it', async () => {
    const { stdout } = await tfwire(['decode', name, '--format', 'text'], { input: theirs() });
    expect(stdout).toBe(meaning(theirs()));
  });

  test('is written so that protoc reads it', async () => {
    const { bytes, stderr } = await tfwire(['encode', name], { input: text });
    expect(meaning(bytes), stderr).toBe(meaning(theirs()));
  });

  test.each(['pretty', 'json'])('survives %s', async (format) => {
    const printed = await tfwire(['decode', name, '--format', format], { input: theirs() });
    const { bytes, stderr } = await tfwire(['encode', name], { input: printed.stdout });
    expect(meaning(bytes), stderr).toBe(meaning(theirs()));
  });
});
