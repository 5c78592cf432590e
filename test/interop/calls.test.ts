import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OUTPUT_TYPE_RULES } from '../../src/calls/output-types.ts';
import { doubled, packetsOf, pcap, reordered } from '../calls/packets.ts';
import { arithmeticIn, read } from '../calls/support.ts';
import { start, tempDir, tfwire } from '../support/cli.ts';
import { captureClient } from './calls/capture.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';
import { startRealServer } from './tensorflow-forms/servers.ts';

let server;

test.each([
  ['eager', 'lo'],
  ['graph', 'any'],
])('a fresh capture of a real client and server gives the ops that the client ran: %s, on %s', async (mode, device) => {
  server ??= await startRealServer();
  const { ops, bytes } = await captureClient(server, [mode, '200'], device);
  const link = bytes.readUInt32LE(20);
  const packets = packetsOf(bytes);
  const path = join(tempDir(), 'capture.pcap');
  writeFileSync(path, bytes);
  const { bytes: pcapng } = await start('editcap', ['-F', 'pcapng', path, '-']).done;
  for (const each of [bytes, pcapng, pcap(doubled(packets), { link }), pcap(reordered(packets, 20), { link })]) {
    const { calls, notices, error } = await read(each);
    expect([arithmeticIn(calls), notices, error]).toEqual([ops, [], undefined]);
  }

  // Without the graph, a step shows its op only by the name of the node that it fetches.
  const opsOf = (calls) =>
    mode === 'eager'
      ? arithmeticIn(calls)
      : calls.flatMap(({ request }) => request?.fetch ?? []).map((name) => name.split(':')[0]);
  for (const share of [0.2, 0.35, 0.5, 0.65, 0.8]) {
    const first = Math.floor(share * packets.length);
    const before = (await read(pcap(packets.slice(0, first), { link }))).calls;
    const cutInTwo = before.filter(
      ({ request, incomplete }) => !request && incomplete?.startsWith('the request'),
    ).length;
    const { calls, error } = await read(pcap(packets.slice(first), { link }));
    const rest = ops.slice(opsOf(before).length);
    expect([rest, rest.slice(cutInTwo)]).toContainEqual(opsOf(calls));
    expect(error).toBeUndefined();
  }
});

test.each(['ComponentFunction', 'SessionWithCluster', 'RealMaster'])(
  'a recording of TensorFlow replays with no difference: %s',
  async (form) => {
    const forms = join(import.meta.dirname, 'tensorflow-forms');
    const path = join(tempDir(), 'calls.binlog');
    const scenario = ['--scenario', join(forms, 'cluster.txtpb')];
    const client = [PYTHON, '-B', join(forms, 'coordinator.py'), form];
    expect(
      await tfwire(['sim', 'run', ...scenario, '--record', path, '--', ...client], { env: TENSORFLOW_ENV }),
    ).toMatchObject({ stderr: expect.stringMatching(/^Ran [1-9]\d* tests/m) });
    const { status, stdout, stderr } = await tfwire(['calls', path, '--replay', '--sim', ...scenario]);
    expect([stdout, stderr, status]).toEqual([
      '',
      expect.stringMatching(/replayed \d{3,} calls with no difference/),
      0,
    ]);
  },
);

test("the dtypes that a summary gives an op's outputs are those of TensorFlow's registry", async () => {
  const script = join(import.meta.dirname, 'calls/output_types.py');
  const { stdout } = await start(PYTHON, [script], { env: TENSORFLOW_ENV, input: JSON.stringify(OUTPUT_TYPE_RULES) })
    .done;
  expect(JSON.parse(stdout)).toEqual([]);
});
