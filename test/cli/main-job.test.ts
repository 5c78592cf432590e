import { once } from 'node:events';
import { createServer as createWebServer } from 'node:http';
import { createServer } from 'node:net';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { describe, expect, test } from 'vitest';
import { jsonLines, startTfwire, tfwire } from '../support/cli.ts';
import { workersHere } from '../support/workers-here.ts';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

test.concurrent('a script opens a session, pings, drains and closes it, and the workers go with it', async () => {
  const script =
    'echo $TFWIRE_TARGET >&2 && H=$(tfwire session open) && tfwire heartbeat --session $H --format json && ' +
    'tfwire outfeed drain --session $H --format json && tfwire session close $H && tfwire session list --format json';
  const flags = ['--workers', '2', '--cores', '2', '--outfeed', 'int32[]', '--steps', '3', '--fill', 'step'];
  const { status, stdout, stderr } = await tfwire(['sim', 'run', ...flags, '--', 'sh', '-c', script]);
  expect(status).toBe(0);
  const lines = jsonLines(stdout);
  expect(lines.slice(0, 2).map(({ state }) => state)).toEqual(['ok', 'ok']);
  expect(lines).toHaveLength(2 + 12);
  for (const worker of [0, 1]) {
    for (const device of [0, 1]) {
      expect(lines.filter((line) => line.worker === worker && line.device === device)).toEqual(
        [0, 1, 2].map((seq) => ({ worker, device, seq, tensors: [{ dtype: 'int32', shape: [], values: seq }] })),
      );
    }
  }
  expect((await tfwire(['heartbeat', '--target', stderr.trim()])).status).toBe(4);
});

describe.concurrent('without workers', () => {
  const run = (command, ...flags) => tfwire([...command.split(' '), ...flags]);

  test('no target is a usage error', async () => {
    const { status, stderr } = await run('session open');
    expect(status).toBe(2);
    expect(stderr).toMatch(/--target.*TFWIRE_TARGET.*--sim/);
  });

  test.each(['heartbeat', 'outfeed drain'])(
    '%s of a dead target exits 4, and says how to start one',
    async (command) => {
      const target = `127.0.0.1:${await freePort()}`;
      const { status, stderr } = await run(command, '--target', target);
      expect(status).toBe(4);
      expect(stderr).toContain(`worker 0 (${target}) is unreachable`);
      expect(stderr).toContain('tfwire sim start');
      expect(stderr).not.toMatch(/^\s+at /m);
    },
  );

  const commands = ['heartbeat', 'outfeed drain', 'session open', 'op run NoOp'];
  test.each(commands)('%s sends a server that is no simulator nothing but Identify', async (command) => {
    const paths = [];
    const server = new Server();
    const same = (bytes) => bytes;
    for (const path of [
      '/tfwire.WorkerControl/Identify',
      '/tfwire.WorkerControl/ListSessions',
      '/tensorflow.WorkerService/CreateWorkerSession',
      '/tensorflow.eager.EagerService/CreateContext',
    ]) {
      server.register(path, (_, reply) => reply(null, Buffer.alloc(0), void paths.push(path)), same, same, 'unary');
    }
    const port = await new Promise((resolve) =>
      server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
    );
    const { status, stderr } = await run(command, '--target', `127.0.0.1:${port}`);
    server.forceShutdown();
    expect(status).toBe(4);
    expect(stderr).toContain('is not a tfwire simulator');
    expect(paths).toEqual(['/tfwire.WorkerControl/Identify']);
  });
});

test.concurrent('a web server is not a simulator', async () => {
  const server = createWebServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { status, stderr } = await tfwire(['heartbeat', '--target', `127.0.0.1:${server.address().port}`]);
  server.close();
  expect(status).toBe(4);
  expect(stderr).toContain('is not a tfwire simulator: it does not speak gRPC');
});

test.concurrent('a session that is not open exits 6, and says how to open one', async () => {
  const { status, stderr } = await (await workersHere()).drain('--session', 'closed');
  expect(status).toBe(6);
  expect(stderr).toMatch(/has no session "closed"\nhint: .*tfwire session open/);
});

test.concurrent.each([
  [['--target', 'nonsense'], 'not host:port'],
  [['--target', '127.0.0.1:1,127.0.0.1:1'], 'listed twice'],
  [['--target', '127.0.0.1:1', '--worker', '5'], 'no worker 5'],
  [['--workers', '2'], 'needs --sim'],
  [['--sim', '--session', ''], 'is empty'],
  [['--sim', '--timeout', '5'], 'not a duration'],
])('heartbeat %j is a usage error', async (flags, words) => {
  const { status, stderr } = await tfwire(['heartbeat', ...flags]);
  expect(status).toBe(2);
  expect(stderr).toContain(words);
});

test.concurrent('proxy variables are ignored', async () => {
  const { target } = await workersHere();
  const proxy = `http://127.0.0.1:${await freePort()}`;
  const env = { grpc_proxy: proxy, http_proxy: proxy, https_proxy: proxy, no_proxy: '', no_grpc_proxy: '' };
  expect((await tfwire(['heartbeat', '--target', target], { env })).status).toBe(0);
});

test.concurrent('flags may come before the command', async () => {
  const { stdout } = await tfwire('--sim --workers 2 heartbeat --format json ping'.split(' '));
  expect(jsonLines(stdout)).toMatchObject([0, 1].map((worker) => ({ worker, state: 'ok' })));
});

test.concurrent.each(['--help', 'decode --help', '--version'])('%s into a closed pipe ends quietly', async (args) => {
  const { child, done } = startTfwire(args.split(' '));
  child.stdout.destroy();
  expect(await done).toMatchObject({ status: 0, stderr: '' });
});

test.concurrent('a usage error escapes the argument that it quotes', async () => {
  const { status, stderr } = await tfwire(['decode', '--\x1b[2J']);
  expect([status, stderr]).toEqual([2, "error: unknown option '--\\u001b[2J'\n"]);
});
