import { describe, expect, test } from 'vitest';
import * as m from './messages.ts';
import { openContext, startContext, startWorkers } from './workers.ts';

const CLIENT = m.cpu(0, 'client');

async function start() {
  const { worker, context } = await startContext();
  const { attrs, key } = m.transfer('t', m.cpu(), worker.incarnation, CLIENT);
  return {
    worker,
    context,
    key,
    send: (tensor) => context.run(m.op(1, '_Send', [tensor], attrs)),
    receive: (request, options) => worker.call('RecvTensor', { stepId: 1, rendezvousKey: key, ...request }, options),
  };
}

describe('RecvTensor', () => {
  test('meets a send that comes before or after it, once and in order', async () => {
    const { send, receive } = await start();
    const early = receive();
    for (const value of [1, 2, 3]) await send(m.floats([value]));
    const replies = [await early, await receive(), await receive()];
    expect(replies.map(({ tensor }) => m.numbersOf(tensor))).toEqual([[1], [2], [3]]);
    await expect(receive({}, { timeoutMs: 100 })).rejects.toThrow('DEADLINE_EXCEEDED');
  });

  test('that is cancelled does not swallow the next send', async () => {
    const { context, send, receive } = await start();
    const cancel = new AbortController();
    const cancelled = receive({}, { signal: cancel.signal }).catch(String);
    await context.run();
    cancel.abort();
    expect(await cancelled).toContain('CANCELLED');
    await context.run();
    await send(m.floats([1]));
    expect(m.numbersOf((await receive()).tensor)).toEqual([1]);
  });

  test('ends when its context closes', async () => {
    const { worker, context, receive } = await start();
    const waiting = receive().catch(String);
    await context.run();
    await worker.call('CloseContext', { contextId: 1 });
    expect(await waiting).toContain('ABORTED: Cleanup 1');
  });

  test('checks its key and its request id', async () => {
    const { key, send, receive } = await start();
    await expect(receive({ rendezvousKey: 'junk' })).rejects.toThrow('Invalid  rendezvous key: junk');
    await expect(receive({ rendezvousKey: key.replace(/;\w+;/, ';7b;') })).rejects.toThrow(
      /^ABORTED.*incarnation: 123 vs/,
    );
    await expect(receive({ rendezvousKey: key.replace('CPU:0', 'TPU:2') })).rejects.toThrow('unknown device');
    await send(m.floats([1]));
    await receive({ requestId: 5 });
    await expect(receive({ requestId: 5 })).rejects.toThrow(/^ABORTED.*received twice/);
  });

  test('carries 100 MB back that an op brought in', async () => {
    const { send, receive } = await start();
    const tensorContent = Buffer.alloc(100_000_000, 'seven b');
    await send({ dtype: m.DT_FLOAT, tensorShape: m.shapeOf([25_000_000]), tensorContent });
    expect(tensorContent.equals((await receive()).tensor.tensorContent)).toBe(true);
  });
});

describe('_Recv', () => {
  async function startPair(clientAddress) {
    const [worker, client] = (await startWorkers(2)).workers;
    const cluster = m.clusterOf({ worker: [worker.address], client: [clientAddress ?? client.address] });
    const here = await openContext(worker, { serverDef: { cluster, jobName: 'worker' } });
    const there = await openContext(client, { serverDef: { cluster, jobName: 'client' } });
    const attrs = (from) => m.transfer('t', from, client.incarnation, m.cpu()).attrs;
    return { here, there, attrs };
  }

  test("calls back to the address that the session's cluster gives", async () => {
    const { here, there, attrs } = await startPair();
    const received = here.values(m.op(-1, '_Recv', [], attrs(CLIENT)));
    await there.run(m.op(1, '_Send', [m.floats([4, 2])], attrs(CLIENT)));
    expect(await received).toEqual([[4, 2]]);
  });

  test('fails when there is no address to call', async () => {
    const { here, attrs } = await startPair('no port');
    await expect(here.run(m.op(1, '_Recv', [], attrs(CLIENT)))).rejects.toThrow('which is not host:port');
    await expect(here.run(m.op(1, '_Recv', [], attrs(m.cpu(0, 'ps'))))).rejects.toThrow(
      'INTERNAL: No worker known as /job:ps',
    );
  });
});

describe('a registered graph', () => {
  async function startGraph() {
    const { worker } = await startWorkers();
    const [input, output] = ['in', 'out'].map((name) => m.transfer(name, m.cpu(), worker.incarnation, m.cpu()));
    const node = [
      m.node('x', '_Recv', [], input.attrs, m.cpu()),
      m.node('y', 'Mul', ['x', 'x:0'], { T: m.type(m.DT_FLOAT) }, m.tpu(0)),
      m.node('send', '_Send', ['y'], output.attrs, m.cpu()),
    ];
    const { graphHandle } = await worker.call('RegisterGraph', { graphDef: { node } });
    const run = (tensor, rest) =>
      worker.call('RunGraph', { graphHandle, stepId: 9, send: [{ name: input.key, tensor }], ...rest });
    return { worker, graphHandle, run, key: output.key };
  }

  test('takes feeds and gives fetches until it is deregistered', async () => {
    const { worker, graphHandle, run, key } = await startGraph();
    const { recv } = await run(m.floats([3]), { recvKey: [key] });
    expect([recv[0].name, m.numbersOf(recv[0].tensor)]).toEqual([key, [9]]);
    await worker.call('DeregisterGraph', { graphHandle });
    await expect(run(m.floats([3]))).rejects.toThrow('ABORTED: Graph handle is not found');
  });

  test('that fails also fails the receives of its step, until CleanupGraph', async () => {
    const { worker, run, key } = await startGraph();
    const receive = () => worker.call('RecvTensor', { stepId: 9, rendezvousKey: key });
    const waiting = receive().catch(String);
    const reply = await run(m.int32s([3]), { storeErrorsInResponseBody: true });
    expect(reply.toJSON()).toMatchObject({ statusCode: 'INVALID_ARGUMENT', statusErrorMessage: /\{\{node y\}\}/ });
    expect(await waiting).toContain('{{node y}}');
    await worker.call('CleanupGraph', { stepId: 9 });
    await run(m.floats([4]));
    expect(m.numbersOf((await receive()).tensor)).toEqual([16]);
  });
});

test.each(['CompleteGroup', 'CompleteInstance', 'GetStepSequence', 'RecvBuf', 'Tracing', 'PartialRunSetup'])(
  '%s is not simulated',
  async (method) => {
    await expect((await startWorkers()).worker.call(method)).rejects.toThrow('UNIMPLEMENTED');
  },
);
