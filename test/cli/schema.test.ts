import { join } from 'node:path';
import { expect, it } from 'vitest';
import { NO_COLOR } from '../../src/base/palette.ts';
import { template } from '../../src/cli/commands/schema/template.ts';
import { checkMessage } from '../../src/proto/binary/check.ts';
import { parseMessage } from '../../src/proto/encode/parse-message.ts';
import { loadUserSchema } from '../../src/schema/user-schema.ts';
import { ROOT, shell, tfwire } from '../support/cli.ts';

const PROTOS = join(ROOT, 'test/schema/protos');

it('lists every kind, or one', async () => {
  const lines = (await tfwire(['schema'])).stdout.split('\n');
  const expected = ['message tensorflow.Event', 'enum    tensorflow.DataType', 'service tensorflow.WorkerService'];
  expect(lines).toEqual(expect.arrayContaining([...expected, 'op      WorkerHeartbeat']));
  expect(lines.filter((line) => line.includes('tfwire.'))).toEqual([]);
  expect((await tfwire(['schema', 'tfwire'])).stdout).toContain('message tfwire.Scenario\n');
  const ops = (await tfwire(['schema', 'ops'])).stdout;
  expect([/^OutfeedDequeue +\w/m.test(ops), ops.includes('tensorflow.')]).toEqual([true, false]);
});

it.each([
  ['operation', ['map<string, tensorflow.AttrValue> attrs = 5;', 'repeated int64 control_op_ids = 4;']],
  ['Operation.Input', ['  oneof item {\n', '    tensorflow.TensorProto tensor = 2;']],
  ['WorkerHeartbeatResponse', ['// ', 'enum tensorflow.WorkerHealth {', '  SHUTTING_DOWN = 3;']],
  ['EagerService', ['rpc StreamingEnqueue(stream tensorflow.eager.EnqueueRequest)']],
  ['tf.raw_ops.OutfeedDequeue', ['attr device_ordinal: int = -1']],
  ['Trial', ['// One run of an experiment.', 'required string name = 1;', '[default = 3]', '[lab.run_label] = 100;']],
])('describes %s', async (name, parts) => {
  const { stdout } = await tfwire(['schema', name, '--schema', 'legacy.proto', '-I', PROTOS]);
  for (const part of parts) expect(stdout).toContain(part);
});

it('suggests a name', async () => {
  const { status, stderr } = await tfwire(['schema', 'OutfeedDeque']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('OutfeedDequeue')]);
});

it('prints a template that encode accepts, for every type', async () => {
  const script = 'tfwire schema WorkerHeartbeatRequest --template | tfwire encode WorkerHeartbeatRequest --to hex';
  expect((await shell(script)).stdout).toBe('12001a00\n');

  const schema = loadUserSchema(['legacy.proto', 'modern.proto'], [PROTOS]);
  for (const type of schema.typeNames().map((name) => schema.findType(name))) {
    const text = template(type, NO_COLOR);
    expect(checkMessage(type, parseMessage(type, text, { schema })).unknownFields, text).toBe(0);
  }
});
