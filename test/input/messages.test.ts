import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { maskedCrc32c } from '../../src/base/crc32c.ts';
import { describeCharacter } from '../../src/base/unicode.ts';
import { frameTfRecord } from '../../src/input/frames/tfrecord.ts';
import { inputsAt } from '../../src/input/paths.ts';
import { inputOf } from '../../src/input/source.ts';
import { builtInType } from '../../src/schema/type-source.ts';
import { encodeTable } from '../../src/tensor/formats/checkpoint/table.ts';
import { tempDir, tfwire } from '../support/cli.ts';
import { read } from './read.ts';

const hex = (text) => Buffer.from(text, 'hex');
const records = (...messages) => Buffer.concat(messages.flatMap((each) => frameTfRecord(hex(each))));

// By protoc.
const EVENT = '09000000000000f03f10072a0d0a0b0a046c6f7373150000003f';
const EXAMPLE = '0a0e0a0c0a0361676512051a030a0125';
const GRAPH = '0a170a01611205436f6e73742a0b0a05647479706512023001';

function directoryOf(files) {
  const directory = tempDir();
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), bytes);
  }
  return directory;
}

describe('with no type', () => {
  it.each([
    [records(EVENT, '1008'), 'Event'],
    [gzipSync(records(EXAMPLE)), 'Example'],
    [hex(GRAPH), 'GraphDef'],
    ['{"features":{"feature":{"x":{"bytesList":{"value":["CAMSAxC2AhoBYQ=="]}}}}}\n'.repeat(2), 'Example'],
    ['node { name: "a" op: "Const" }', 'GraphDef'],
    ['{"wallTime": 1, "summary": {}}\n{"step": 2}\n', 'Event'],
  ])('%# takes the one best fit, and names it', async (data, type) => {
    expect(await read(data)).toMatchObject({ type, notices: [`read in as tensorflow.${type}`], error: undefined });
  });

  it('judges a stream as a whole', async () => {
    expect((await read(hex('00000000021008'))).error).toMatch(/^usage: in fits \d+ types equally well/);
    expect((await read(hex(`00000000021008000000001a${EVENT}`))).type).toBe('Event');
  });

  it("takes a file's name as evidence, but not against its bytes", async () => {
    expect((await read(inputOf('logs/events.out.tfevents.1', records('1008')))).type).toBe('Event');
    expect((await read(inputOf('logs/events.out.tfevents.1', records(EXAMPLE)))).type).toBe('Example');
  });

  it('reports a mistake in text at its place', async () => {
    expect((await read('node { nam: "a" }')).error).toMatch(/^input: in: line 1, column 8/);
  });

  it('refuses files of two types as one stream', async () => {
    const { messages, error } = await read([inputOf('a', records(EVENT)), inputOf('b', records(EXAMPLE))]);
    expect(messages).toEqual([EVENT]);
    expect(error).toMatch(/^usage: b holds tensorflow.Example, but the files before it hold tensorflow.Event/);
  });
});

describe('a directory', () => {
  it('of logs gives its event files at any depth, in order of number', async () => {
    const logs = directoryOf({
      'run10/events.out.tfevents.1': records('1003'),
      'run9/events.out.tfevents.2': records('1002'),
      'events.out.tfevents.0': '',
      'events.out.tfevents.1': records('1001'),
      'graph.pbtxt': 'node {}',
    });
    symlinkSync(logs, join(logs, 'run9/loop'));
    expect(await read(inputsAt([logs]))).toMatchObject({ type: 'Event', hex: '1001 1002 1003' });
  });

  it('of a SavedModel gives the file of the wanted type', async () => {
    const model = directoryOf({ 'saved_model.pb': hex('0801'), 'fingerprint.pb': hex('0802') });
    expect(await read(inputsAt([model]))).toMatchObject({ type: 'SavedModel', hex: '0801' });
    expect(inputsAt([model], builtInType('tensorflow.FingerprintDef'))).toMatchObject([
      { name: join(model, 'fingerprint.pb') },
    ]);
  });

  it('of a checkpoint gives its tensors, or its index', async () => {
    // The header of one shard, and a scalar int32 of 4 bytes with its checksum.
    const seven = hex('07000000');
    const entry = Buffer.concat([hex('08031200280435'), Buffer.alloc(4)]);
    entry.writeUInt32LE(maskedCrc32c(seven, 0, 4), 7);
    const index = encodeTable([
      ['', hex('08011a020801')],
      ['w', entry],
    ]);
    const directory = directoryOf({ 'ckpt-1.index': index, 'ckpt-1.data-00000-of-00001': seven });
    for (const path of ['', 'ckpt-1', 'ckpt-1.index']) {
      const open = () => inputsAt([join(directory, path)]);
      expect(await read(open())).toMatchObject({ type: 'TensorProto', hex: '08031200220407000000' });
      expect((await read(open(), 'BundleEntryProto')).hex).toBe(entry.toString('hex'));
      expect((await read(open(), 'Event')).error).toMatch(/checkpoint.*tensor list/s);
    }
  });
});

it('takes a first argument with a slash for a path, even if it ends like a type', async () => {
  const cwd = directoryOf({ 'logs/event': records(EXAMPLE) });
  const run = (...args) => tfwire(['decode', ...args], { cwd });
  const [found, missing] = await Promise.all([run('logs/event'), run('model.pb')]);
  expect(found).toMatchObject({ status: 0, stderr: 'tfwire: read logs/event as tensorflow.Example\n' });
  expect(missing.stderr).toContain('cannot read model.pb');
});

it.each([
  [hex('1001'), { form: 'binary', framing: 'none' }],
  ["b'\\x10\\x01'", { form: 'python', framing: 'none' }],
  [gzipSync(records('1001')).toString('base64'), { form: 'base64', compression: 'gzip', framing: 'tfrecord' }],
  [gzipSync('step: 1'), { form: 'text', compression: 'gzip', framing: 'none' }],
  [Buffer.from('\ufeff{"step": 1}', 'utf16le').swap16(), { form: 'json', framing: 'none' }],
])('%# says what the messages came in', async (data, envelope) => {
  expect(await read(data, 'Event')).toMatchObject({ hex: '1001', envelope });
});

it("gives the tensors of a drain's JSON as TensorProtos", async () => {
  const item = { worker: 0, device: 0, seq: 0, tensors: [{ dtype: 'int32', shape: [], values: 7 }] };
  expect(await read(JSON.stringify(item))).toMatchObject({ type: 'TensorProto', hex: '08031200220407000000' });
});

it('takes an empty event file for no records', async () => {
  expect(await read(inputOf('events.out.tfevents.1', ''))).toMatchObject({ messages: [], error: undefined });
});

it('does not take the length of a TFRecord for a byte-order mark', async () => {
  const message = `1afbfd03${'61'.repeat(0xfeff - 4)}`;
  expect((await read(records(message), 'Event')).hex).toBe(message);
});

it('finds the first sound record of a file whose start is wiped, and fails at the end', async () => {
  const file = Buffer.concat([Buffer.alloc(100), records('1001')]);
  expect(await read(file, 'Event', { skipDamaged: true })).toMatchObject({
    messages: ['1001'],
    notices: [expect.stringMatching(/^in: record 1 at byte 0: .*skipped 100 bytes/)],
    error: expect.stringMatching(/^input: skipped damage in 1 place/),
  });
});

it.each([
  [Buffer.alloc(1000), /zero bytes.*--framing grpc/s],
  [hex('d4c3b2a10200040000000000'), /pcap capture.*tfwire calls/s],
  [hex('0a0d0d0a1c0000004d3c2b1a01000000'), /pcapng capture.*tfwire calls/s],
  [hex('1c00000054464c33'), /TensorFlow Lite/],
  [hex('894844460d0a1a0a').toString('base64'), /HDF5/],
  [hex('000000000200100712'), /Confluent/],
  ['<!DOCTYPE html>\n<p>EAE=</p>', /HTML/],
  [Buffer.from('\ufeff\x10\x01\r\n', 'utf16le'), /PowerShell/],
])('%# names a file of another kind', async (data, what) => expect((await read(data, 'Event')).error).toMatch(what));

it.each([
  ['x', '"x"'],
  ['“', '"“" (U+201C)'],
  ['\u00a0', 'the invisible character U+00A0'],
  ['\u{e0041}', 'the invisible character U+E0041'],
])('describes %j', (character, description) => expect(describeCharacter(character)).toBe(description));

it.runIf(process.env.TFWIRE_LONG)('decodes 2 million hex lines in a heap of 192 MB', async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=192' };
  const input = `${EVENT}\n`.repeat(2_000_000);
  const result = await tfwire(['decode', 'Event', '--field', 'step'], { input, env });
  expect([result.status, result.bytes.length]).toEqual([0, 2_000_000 * '7\n'.length]);
});
