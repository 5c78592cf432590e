import { afterAll, beforeAll, expect, test } from 'vitest';
import { start } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';
import { GRPCURL } from './support/peers.ts';

let sim = null;
beforeAll(async () => {
  sim = await startSim(['--workers', '2', '--outfeed', 'int32[2]', '--fill', 'step']);
});
afterAll(() => sim.stop());

const grpcurl = (worker, args, flags = []) => start(GRPCURL, ['-plaintext', ...flags, sim.addresses[worker], ...args]);

async function call(method, ...requests) {
  const { stdout, stderr } = await grpcurl(0, [method], ['-d', requests.map((each) => JSON.stringify(each)).join('')])
    .done;
  expect(stderr).toBe('');
  return JSON.parse(`[${stdout.replaceAll('}\n{', '},{')}]`);
}

test('lists and describes the services with no flag but -plaintext', async () => {
  expect((await grpcurl(0, ['list']).done).stdout.split('\n')).toEqual(
    expect.arrayContaining([
      'grpc.health.v1.Health',
      'tensorflow.MasterService',
      'tensorflow.WorkerService',
      'tensorflow.eager.EagerService',
    ]),
  );
  expect(await grpcurl(0, ['describe']).done).toMatchObject({ status: 0, stderr: '' });
  const { stdout } = await grpcurl(1, ['describe', 'tensorflow.eager.Operation']).done;
  expect(stdout).toContain('repeated int64 control_op_ids = 4;');
  expect(stdout).toContain('map<string, .tensorflow.AttrValue> attrs = 5;');
});

test('gets the devices, and dequeues over a stream', async () => {
  const [{ deviceAttributes }] = await call('tensorflow.WorkerService/GetStatus', {});
  expect(deviceAttributes.map(({ deviceType }) => deviceType)).toEqual(['CPU', 'TPU', 'TPU', 'TPU_SYSTEM']);

  await call('tensorflow.eager.EagerService/CreateContext', { context_id: 7, server_def: { job_name: 'worker' } });
  const attrs = { dtype: { type: 'DT_INT32' }, shape: { shape: { dim: [{ size: 2 }] } }, device_ordinal: { i: 1 } };
  const dequeue = { context_id: 7, queue: [{ operation: { id: -1, name: 'OutfeedDequeue', attrs } }] };
  const replies = await call('tensorflow.eager.EagerService/StreamingEnqueue', dequeue, dequeue);
  const contents = replies.map(({ queueResponse }) => Buffer.from(queueResponse[0].tensor[0].tensorContent, 'base64'));
  expect(contents.map((bytes) => bytes.toString('hex'))).toEqual(['0000000000000000', '0100000001000000']);
});

test('is told which calls are not simulated', async () => {
  expect((await grpcurl(0, ['tensorflow.WorkerService/CompleteGroup']).done).stderr).toContain('Code: Unimplemented');
});

test('sees the health service follow the worker through being lame, hanging and ending', async () => {
  const check = (flags) => grpcurl(1, ['grpc.health.v1.Health/Check'], flags).done;
  const inject = (fault) => sim.run(['sim', 'inject', fault, '--worker', '1']);
  const watch = grpcurl(1, ['grpc.health.v1.Health/Watch']);
  await until(() => watch.output().stdout.includes('"SERVING"'));
  await inject('preempt');
  expect(JSON.parse((await check()).stdout)).toEqual({ status: 'NOT_SERVING' });
  await inject('hang');
  expect((await check(['-max-time', '1'])).stderr).toContain('DeadlineExceeded');
  await inject('crash');
  expect(await watch.done).toMatchObject({
    stdout: expect.stringContaining('NOT_SERVING'),
    stderr: expect.stringContaining('Unavailable'),
  });
});
