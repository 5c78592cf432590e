import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { Delivery } from '../../src/client/drain/delivery.ts';
import { drain } from '../../src/client/drain/drain.ts';
import { openWriter } from '../../src/client/drain/output/open-writer.ts';
import { Recap } from '../../src/client/drain/output/recap.ts';
import { codec } from '../../src/schema/codec.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { jsonLines, ROOT, tempDir } from '../support/cli.ts';
import { counting, range, seqs, workersHere } from '../support/workers-here.ts';

const NEVER = new AbortController().signal;

/** Drains into `name` in the cluster's own directory, and returns that path. */
async function drainTo({ workers, cwd }, name, format, { count, devices, ...options } = {}) {
  const cores = workers.flatMap(({ index }) => range(0, 4).map((device) => ({ worker: index, device })));
  const writer = await openWriter(join(cwd, name), { format, cores, signal: NEVER, ...options });
  const delivery = new Delivery(writer, { count });
  const failures = await drain(workers, { devices }, delivery).finally(() => writer.close?.());
  if (delivery.error ?? failures[0]) throw delivery.error ?? failures[0];
  return join(cwd, name);
}

const drainBytes = async (here, format, options) => readFileSync(await drainTo(here, 'out', format, options));
const drainText = async (...args) => (await drainBytes(...args)).toString();

/** The payloads of a TFRecord file: each has 12 bytes before it and 4 after. */
function recordsOf(bytes) {
  const records = [];
  for (let at = 0; at < bytes.length; at += 16 + records.at(-1).length) {
    records.push(bytes.subarray(at + 12, at + 12 + bytes.readUInt32LE(at)));
  }
  return records;
}

describe('formats', () => {
  test('raw is the little-endian elements of each tensor in turn', async () => {
    const bytes = await drainBytes(await counting('int16[2],float32[]', 3), 'raw');
    expect(bytes.toString('hex')).toBe('00000000' + '00000000' + '01000100' + '0000803f' + '02000200' + '00000040');
  });

  test('summary is a line a tensor, with its name if it has one', async () => {
    expect(await drainText(await counting('float32[4],int64[]', 1), 'summary')).toBe(
      'w0 d0 #0  float32[4]  all zero\nw0 d0 #0  int64[]  0\n',
    );
    expect(await drainText(await counting('loss:float32[],n:int64[]', 1), 'summary')).toBe(
      'w0 d0 #0  loss  float32[]  0\nw0 d0 #0  n     int64[]  0\n',
    );
  });

  test('json has names only when there are some, and an unnamed tensor then goes by its place', async () => {
    expect(Object.keys(JSON.parse(await drainText(await counting('bool[]', 1), 'json')))).not.toContain('names');
    expect(JSON.parse(await drainText(await counting('a/b:0:bool[],bool[]', 1), 'json')).names).toEqual([
      'a/b:0',
      'tensor1',
    ]);
  });

  test('tfrecord is a TensorProto a record', async () => {
    const records = recordsOf(await drainBytes(await counting('uint8[2]', 3), 'tfrecord'));
    const contents = records.map((record) => [...codec('tensorflow.TensorProto').decode(record).tensorContent]);
    expect(contents).toEqual(range(0, 3).map((k) => [k, k]));
  });

  test('npy is a file a tensor, whatever the names, and a later drain adds to the directory', async () => {
    const here = await counting('../a:int32[2],b:bool[]', 2);
    await drainTo(here, 'out', 'npy', { count: 1 });
    const out = await drainTo(here, 'out', 'npy');
    const names = ['0-0', '0-1', '1-0', '1-1'].map((end) => `worker0-device0-seq00000${end}.npy`);
    expect([readdirSync(here.cwd), readdirSync(out).sort()]).toEqual([['out'], names]);
    expect(readFileSync(join(out, names[2])).subarray(-8).toString('hex')).toBe('0100000001000000');
  });

  test('table lines up under a heading, starts another for other tensors, and prints no control character', async () => {
    const here = await workersHere({ cores: 1, scenario: 'outfeed { tensors: "none" names: ["損失", "w\\033[2J"] }' });
    await here.push([['-1.5', '[1.0, nan, 3.0]'], ['0.25', '[2.0, 2.0, 2.0]'], '7']);
    await here.end();
    expect((await drainText(here, 'table')).split('\n')).toEqual([
      'worker  device    seq   損失      w\\u001b[2J[3]     histogram',
      '     0       0      0  -1.5       1 to 3            1 NaN',
      '     0       0      1   0.25      all 2',
      '',
      'worker  device    seq  tensor0',
      '     0       0      2        7',
      '',
    ]);
  });

  test('csv has exact scalars, a summary of anything larger, and no name that a spreadsheet would run', async () => {
    const here = await workersHere({ cores: 1, scenario: 'outfeed { tensors: "none" names: ["=1+1", "seq", "a,b"] }' });
    await here.push([
      ['-0.1', 'true', '[[1, 3]]'],
      ['nan', 'false', '5'],
    ]);
    await here.end();
    expect(parse(await drainText(here, 'csv'))).toEqual([
      ['worker', 'device', 'seq', "'=1+1", 'seq.1', 'a,b'],
      ['0', '0', '0', '-0.1', 'true', 'int32[1,2] min 1 max 3 mean 2 std 1'],
      ['0', '0', '1', 'NaN', 'false', '5'],
    ]);
  });

  test('csv stops before an item that its header has no room for, which stays in the outfeed', async () => {
    const here = await counting('none');
    await here.push(['1', ['2', '3']]);
    await expect(drainTo(here, 'out', 'csv')).rejects.toThrow('seq 1 of worker 0, device 0 has the tensor "tensor1"');
    expect(readFileSync(join(here.cwd, 'out'), 'utf8')).toBe('worker,device,seq,tensor0\r\n0,0,0,1\r\n');
    expect(await here.rest({ now: true })).toEqual([1]);
  });

  test("tfevents is a run a core, at each item's own step, with scalars and histograms", async () => {
    const scenario = 'outfeed { tensors: "none" names: ["step", "../loss", "w"] }';
    const here = await workersHere({ cores: 2, scenario });
    for (const device of [0, 1]) {
      await here.push([['100', '0.5', '[1.0, 2.0]']], { device });
      await here.end({ device });
    }
    const logs = await drainTo(here, 'logs', 'tfevents');
    expect(readdirSync(logs).sort()).toEqual(['worker0-device0', 'worker0-device1']);
    const [file] = readdirSync(join(logs, 'worker0-device1'));
    const events = recordsOf(readFileSync(join(logs, 'worker0-device1', file))).map(codec('tensorflow.Event').decode);
    expect([file, events[0].fileVersion, events[1].step.toNumber()]).toEqual([
      expect.stringContaining('tfevents'),
      'brain.Event:2',
      100,
    ]);
    expect(events[1].summary.value).toMatchObject([
      { tag: '../loss', simpleValue: 0.5 },
      { tag: 'w', histo: { min: 1, max: 2, num: 2, sum: 3 } },
    ]);
  });
});

describe('-o', () => {
  test('with {worker} and {device} gives each core all its items, in order', async () => {
    const here = await counting('int32[]', 3000, { workers: 2, cores: 2 });
    await drainTo(here, 'w{worker}/d{device}.bin', 'raw');
    const expected = Buffer.from(Int32Array.from(range(0, 3000)).buffer);
    for (const file of ['w0/d0', 'w0/d1', 'w1/d0', 'w1/d1']) {
      expect(readFileSync(join(here.cwd, `${file}.bin`)).equals(expected)).toBe(true);
    }
  });

  test.each([
    ['old1', 'already exists'],
    ['old{device}', 'old1 already exists'],
    ['no/such/directory', 'no such file or directory'],
    ['d{core}', '{core} is not a placeholder'],
  ])('%s is refused before any item is taken', async (name, words) => {
    const here = await counting('int32[]', 1, { cores: 2 });
    writeFileSync(join(here.cwd, 'old1'), 'precious');
    await expect(drainTo(here, name, 'json')).rejects.toThrow(words);
    expect([readdirSync(here.cwd), readFileSync(join(here.cwd, 'old1'), 'utf8')]).toEqual([['old1'], 'precious']);
    expect(await here.rest()).toEqual([0, 0]);
  });

  test('that two drains were given keeps what the first has written', async () => {
    const here = await counting('int32[]', 2, { cores: 2 });
    const late = await openWriter(join(here.cwd, 'out'), { format: 'json', signal: NEVER });
    const out = await drainTo(here, 'out', 'json', { devices: [0] });
    const delivery = new Delivery(late, {});
    await drain(here.workers, {}, delivery).finally(() => late.close());
    expect(delivery.error.message).toContain('another program is writing');
    expect([seqs(readFileSync(out, 'utf8')), await here.rest()]).toEqual([range(0, 2), range(0, 2)]);
  });

  test('stops waiting for the reader of a FIFO when it is interrupted', async () => {
    const fifo = join(tempDir(), 'fifo');
    execFileSync('mkfifo', [fifo]);
    await expect(openWriter(fifo, { format: 'json', signal: AbortSignal.timeout(30) })).rejects.toThrow('abort');
  });
});

test('the recap goes by seq, however the workers interleave, and says where NaN began', () => {
  const recap = new Recap();
  for (const worker of [0, 1]) {
    for (const seq of range(0, 3000)) {
      const tensors = [parseTensorValues(worker === 1 && seq >= 2700 ? 'nan' : `${3000 - seq + worker}.0`)];
      recap.add({ worker, device: 0, seq, names: ['x'], tensors }, false);
    }
  }
  const [, heading, row, nan] = recap.format({ width: 45 }).split('\n');
  expect(heading).toMatch(/^6,000 items +first +last +min +max +curve$/);
  const [, curve] = /^x +3000 +NaN +1 +3001 +(█.*▁)×+$/.exec(row);
  expect([...curve]).toEqual([...curve].sort().reverse());
  expect(nan).toBe('x has NaN in 300 of 6,000 items, first at seq 2700 of worker 1, device 0');
});

describe('files that version 0.1.0 wrote', () => {
  const fixture = (name) => join(ROOT, 'test/fixtures/0.1.0', name);
  const byCore = (a, b) => a.worker - b.worker || a.device - b.device || a.seq - b.seq;
  const unnamed = (text) =>
    jsonLines(text)
      .map(({ names, ...item }) => item)
      .sort(byCore);
  const stored = (name) => unnamed(readFileSync(fixture(name), 'utf8'));
  const replayed = async (flags) => unnamed(await drainText(await workersHere(flags), 'json'));
  const SEEDED = 'float32[2,3],int64[],bfloat16[70],bool[2],complex64[]';

  test('a seed gives the same data, in the same bytes', async () => {
    expect(await replayed({ seed: 7, workers: 2 })).toEqual(stored('demo-seed7.jsonl'));
    const seeded = () => workersHere({ seed: 42, steps: 3, outfeed: SEEDED });
    expect(await drainBytes(await seeded(), 'json')).toEqual(readFileSync(fixture('seed42.jsonl')));
    expect(await drainBytes(await seeded(), 'tfrecord', { devices: [1] })).toEqual(
      readFileSync(fixture('seed42-device1.tfrecord')),
    );
  });

  test('drains replay whole', async () => {
    expect(await replayed({ replay: fixture('seed42.jsonl') })).toEqual(stored('seed42.jsonl'));
    expect(await replayed({ replay: fixture('demo-npy') })).toEqual(
      stored('demo-seed7.jsonl').filter(({ worker, seq }) => worker + seq === 0),
    );
    const scenario = `cores: 1 outfeed { replay { path: "${fixture('seed42-device1.tfrecord')}" tuple_size: 5 } }`;
    const device1 = stored('seed42.jsonl').filter(({ device }) => device === 1);
    expect(await replayed({ scenario })).toEqual(device1.map((item) => ({ ...item, device: 0 })));
  });

  test.each(['nan-loss.txtpb', 'mixed.protojson'])('the scenario %s gives the same items', async (name) => {
    const scenario = readFileSync(fixture(name), 'utf8');
    expect(await replayed({ scenario })).toEqual(stored(name.replace(/\.\w+$/, '.jsonl')));
  });
});
