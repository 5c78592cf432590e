import { pythonPeer, reportedSeconds, serve, tfwire } from './run.ts';

const SIMULATOR_FLAGS = ['--workers', '1', '--outfeed', 'none'];
const client = (...args) => pythonPeer('client_steps', ...args);

/** The client times its own steps, after a warm-up. */
function against(serverArgv, form) {
  return async () => {
    const server = await serve(serverArgv);
    try {
      return reportedSeconds({ argv: client(form, server.address) });
    } finally {
      await server.stop();
    }
  };
}

function stepsOf(what, form) {
  return {
    title: `A TensorFlow client's steps: ${what}`,
    format: (time) => `${Math.round(1 / time).toLocaleString('en')}/s`,
    prepare: () => ({
      ours: {
        measure: against(tfwire('sim', 'start', ...SIMULATOR_FLAGS), form),
        argv: tfwire('sim', 'run', ...SIMULATOR_FLAGS, '--', 'true'),
      },
      peers: { '`tf.distribute.Server`': { measure: against(client('serve'), form) } },
    }),
  };
}

export const runtimeComparisons = [
  stepsOf('eager ops', 'eager'),
  stepsOf('`Session.run`', 'session'),
  stepsOf('a `while_loop` of 1,000 iterations', 'loop'),
  stepsOf('training a small dense model', 'train'),
];
