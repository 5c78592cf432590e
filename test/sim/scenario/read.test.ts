import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { codec } from '../../../src/schema/codec.ts';
import { loadSetup } from '../../../src/sim/cluster.ts';
import { NAMED_SCENARIOS } from '../../../src/sim/scenario/named.ts';
import { setupFromText } from '../../../src/sim/scenario/read.ts';
import { dtypeByName } from '../../../src/tensor/core/dtype.ts';
import { elementsOf, fromElements } from '../../../src/tensor/core/elements.ts';
import { formatSpec } from '../../../src/tensor/core/spec.ts';
import { encodeNpy } from '../../../src/tensor/formats/npy/npy-write.ts';
import { ROOT, tempDir } from '../../support/cli.ts';

const setup = (text, flags = {}, directory = '.') => setupFromText({ name: 's', text, directory }, flags);
const eachFeed = ({ workers }, show) => workers.map(({ feeds }) => feeds.map(show));
const outline = ({ source, steps }) => `${steps} of ${steps > 0 ? source.runAt(0).specs.map(formatSpec) : 'nothing'}`;
const values = ({ source, steps }) =>
  Array.from({ length: steps }, (_, step) =>
    source
      .item(step)
      .map((tensor) => elementsOf(tensor).join(' '))
      .join('|'),
  );

describe('a mistake is refused with its place', () => {
  test.each([
    ['workers: 2\nworkres: 3', 2, 1, /workres/],
    ['\n  workers: 0', 2, 3, /workers must be from 1 to 1,024, not 0/],
    ['cores: 65', 1, 1, /cores must be from 1 to 64/],
    ['seed: -1', 1, 1, /seed must be at least 0/],
    ['workers: 3 port: 65534', 1, 12, /past the last port/],
    ['outfeed {}\noutfeed { tensors: "flaot32[2]" }', 2, 11, /not a dtype/],
    ['outfeed { tensors: "string[2]" }', 1, 11, /cannot carry string/],
    ['outfeed { tensors: "float32[99999,99999]" }', 1, 11, /past the limit of 1 GiB/],
    ['outfeed { pace: "10" }', 1, 11, /not a duration/],
    ['outfeed { depth: 0 }', 1, 11, /depth must be from 1/],
    ['outfeed { fill: 7 }', 1, 11, /RANDOM or STEP/],
    ['outfeed { core: 2 }', 1, 11, /no core 2: a worker has 2 cores/],
    ['outfeed { replay {} }', 1, 11, /no path/],
    ['fault { crash {} }\nfault { worker: 1 crash {} }', 2, 9, /no worker 1: the cluster has 1 worker/],
    ['fault { at_time: "1s" }', 1, 1, /does not say what happens/],
    ['fault { crash {} hang {} }', 1, 18, /crash/],
    ['outfeed { tensors: "training" }\nfault { at_step: 6 crash {} }', 2, 9, /step 6 never comes/],
    ['fault { at_call { method: "GetStatus" } crash {} }', 1, 9, /count must be at least 1/],
    ['fault { crash { exit_code: 256 } }', 1, 17, /exit_code must be from 0 to 255/],
    ['fault { fail { method: "GetStatsu" } }', 1, 16, /no method "GetStatsu"/],
    ['fault { fail { method: "WorkerHeartbeat" } }', 1, 16, /is an op/],
    ['fault { hang { op: "Heartbeat" } }', 1, 16, /no op "Heartbeat"/],
    ['fault { fail { status: OK } }', 1, 16, /cannot fail with status OK/],
    ['fault { nan { tensor: 0 } }', 1, 15, /no floating-point tensor 0/],
    ['outfeed { tensors: "int32[2]" }\nfault { nan {} }', 2, 9, /no floating-point tensor/],
    ['{"fault": [{"crash": {}},\n {"atTime": "soon", "crash": {}}]}', 2, 3, /not a duration/],
  ])('%j', async (text, line, column, reason) => {
    const error = await setup(text).catch((thrown) => thrown);
    expect(error.kind).toBe('input');
    expect(error.message).toMatch(`s: line ${line}, column ${column}: `);
    expect(error.message).toMatch(reason);
  });

  test('but one in a flag is bad usage, and is not blamed on the file', async () => {
    await expect(setup('', { outfeed: 'string[]' })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.not.stringContaining('line'),
    });
  });
});

test('later blocks override earlier ones field by field, and flags override them all', async () => {
  const text = `workers: 2
    outfeed { tensors: "int8[1]" }
    outfeed { worker: 1 steps: 3 }
    outfeed { worker: 1 core: 1 tensors: "bool[2]" }
    outfeed { worker: 0 core: 1 steps: 0 }`;
  expect(eachFeed(await setup(text), outline)).toEqual([
    ['10 of int8[1]', '0 of nothing'],
    ['3 of int8[1]', '3 of bool[2]'],
  ]);
  expect(eachFeed(await setup(text, { workers: 3, steps: 7, outfeed: 'half[]' }), outline)).toEqual(
    Array(3).fill(['7 of float16[]', '7 of float16[]']),
  );
});

test('a file with a byte-order mark and other line ends reads as the clean one, and an empty one is refused', async () => {
  const file = join(tempDir(), 'scenario');
  for (const text of ['# two\ncores: 1\noutfeed {\n steps: 2 }\n\n', '{"cores": 1,\n"outfeed": [{"steps": 2}]}\n']) {
    for (const ending of ['\r\n', '\r']) {
      writeFileSync(file, `\ufeff${text.replaceAll('\n', ending)}`);
      expect(eachFeed(await loadSetup({ scenario: file }), ({ steps }) => steps)).toEqual([[2]]);
    }
  }
  writeFileSync(file, '\n');
  await expect(loadSetup({ scenario: file })).rejects.toThrow('the scenario is empty');
});

test('every named scenario is valid, and training is what runs when none is named', async () => {
  for (const scenario of NAMED_SCENARIOS.keys()) await loadSetup({ scenario });
  expect(eachFeed(await loadSetup({}), values)).toEqual(eachFeed(await loadSetup({ scenario: 'training' }), values));
});

describe('a replay', () => {
  const npy = (shape, ...elements) => Buffer.concat(encodeNpy(fromElements(dtypeByName('int32'), shape, elements)));
  const line = (worker, device, seq, value) =>
    JSON.stringify({ worker, device, seq, tensors: [{ dtype: 'int32', shape: [], values: value }] });

  function replay(files, settings, flags = { cores: 1 }) {
    const directory = tempDir();
    mkdirSync(join(directory, 'dir'));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
    return setup(`outfeed { replay { ${settings} } }`, flags, directory).then((made) => eachFeed(made, values));
  }

  test('of one array is one item, or one for each row', async () => {
    const files = { 'a.npy': npy([2, 2], 1, 2, 3, 4) };
    expect(await replay(files, 'path: "a.npy"')).toEqual([[['1 2 3 4']]]);
    expect(await replay(files, 'path: "a.npy" unstack: true')).toEqual([[['1 2', '3 4']]]);
  });

  test('of a directory goes by the numbers in the names', async () => {
    const files = Object.fromEntries([10, 9, 100, 1].map((step) => [`dir/step${step}.npy`, npy([], step)]));
    expect(await replay({ ...files, 'dir/notes.txt': '' }, 'path: "dir"')).toEqual([[['1', '9', '10', '100']]]);
    expect(await replay(files, 'path: "dir" tuple_size: 2')).toEqual([[['1|9', '10|100']]]);
  });

  test('of JSON lines sizes the cluster, sorts by seq and drops repeats', async () => {
    const lines = [line(1, 0, 1, 11), line(1, 0, 0, 10), line(0, 1, 4, 4), line(1, 0, 1, 11)];
    expect(await replay({ d: `\ufeff${lines.join('\r\n')}\r\n\r\n` }, 'path: "d"', {})).toEqual([
      [[], ['4']],
      [['10', '11'], []],
    ]);
  });

  test.each([
    [{}, 'io', /cannot read .*d: no such file/],
    [{ d: '' }, 'input', /d: it is empty/],
    [{ d: `${line(0, 0, 0, 1)}\n{"worker":0,` }, 'input', /d: .*line 2/],
    [{ d: '{"worker":0,"device":-1,"seq":0}' }, 'input', /"device" is not a whole number/],
    [{ d: `${line(0, 0, 0, 1)}\n${line(0, 0, 0, 2)}` }, 'input', /two different items with seq 0/],
    [{ d: line(0, 3, 0, 1) }, 'input', /items of core 3, and the cluster is set to 1 core/],
    [{ d: npy([9], 1).subarray(0, 140) }, 'input', /d: /],
  ])('refuses %j', async (files, kind, reason) => {
    await expect(replay(files, 'path: "d"')).rejects.toMatchObject({ kind, message: expect.stringMatching(reason) });
  });
});

describe('tfwire-scenario(5)', () => {
  const page = () => readFileSync(join(ROOT, 'man/tfwire-scenario.5'), 'utf8');

  test('has an entry for every field, and names every built-in scenario', () => {
    const fieldsOf = (type) =>
      (type.fieldsArray ?? []).map(({ protoName }) => protoName).concat((type.nestedArray ?? []).flatMap(fieldsOf));
    const entries = page().match(/(?<=^\.It (?:.*, )?Cm )[\w-]+/gm);
    expect(entries).toEqual(
      expect.arrayContaining([...fieldsOf(codec('tfwire.Scenario').type.reflection), ...NAMED_SCENARIOS.keys()]),
    );
  });

  test('shows only valid scenarios', async () => {
    const examples = [...page().matchAll(/^\.Bd -literal.*\n([\s\S]*?)^\.Ed/gm)];
    expect(examples.length).toBeGreaterThan(2);
    for (const [, text] of examples) await setup(text);
  });
});
