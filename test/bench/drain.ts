import { nodePeer, pythonPeer, reportedSeconds, seconds, serve, tfwire } from './run.ts';

/** Times one client against a server that is already listening. The result is seconds an item. */
function perItem(items, serverArgv, clientArgv, time) {
  return async () => {
    const server = await serve(serverArgv);
    try {
      return time({ argv: clientArgv(server.address) }) / items;
    } finally {
      await server.stop();
    }
  };
}

function drainOf(name, floats, format, items, tensorflowItems) {
  const bytes = floats * 4;
  const simFlags = ['--workers', '1', '--cores', '1', '--outfeed', `float32[${floats}]`, '--steps', `${items}`];
  const drain = tfwire('outfeed', 'drain', '--format', format);
  const peer = (script, count) => ({
    measure: perItem(
      count,
      script('serve'),
      (address) => script('read', address, `${bytes}`, `${count}`),
      reportedSeconds,
    ),
  });
  return {
    title: `Drain ${name} tensors as ${format}`,
    format: (time) =>
      bytes < 1e6 ? `${Math.round(1 / time).toLocaleString('en')}/s` : `${(bytes / time / 1e6).toFixed(0)} MB/s`,
    prepare: () => ({
      ours: {
        // Ours is timed as a whole process; the peers time their loops alone, after a warm-up.
        measure: perItem(
          items,
          tfwire('sim', 'start', ...simFlags),
          (address) => [...drain, '--target', address],
          seconds,
        ),
        argv: tfwire('sim', 'run', ...simFlags, '--', ...drain),
      },
      peers: {
        'TensorFlow FIFOQueue': peer((...args) => pythonPeer('fifo_queue', ...args), tensorflowItems),
        ...(bytes > 1e6 && { 'bare grpc-js stream': peer((...args) => nodePeer('grpc-stream', ...args), items) }),
      },
    }),
  };
}

export const drainComparisons = [
  drainOf('512-byte', 128, 'raw', 2_000_000, 2000),
  drainOf('512-byte', 128, 'json', 300_000, 2000),
  drainOf('512-byte', 128, 'summary', 100_000, 2000),
  drainOf('512-byte', 128, 'table', 100_000, 2000),
  drainOf('512-byte', 128, 'csv', 100_000, 2000),
  drainOf('1 MiB', 2 ** 18, 'raw', 4000, 1000),
  drainOf('16 MiB', 2 ** 22, 'raw', 750, 100),
];
