import { startTfwire, tfwire } from './cli.ts';

/**
 * Runs `tfwire sim start` until `stop`. `target` is the line it printed, `done` gives its status once it has ended,
 * and `run` runs another tfwire command against it.
 */
export async function startSim(args = [], options = {}) {
  const { child, done, output } = startTfwire(['sim', 'start', ...args], options);
  const target = await new Promise((resolve, reject) => {
    child.stdout.on('data', () => output().stdout.endsWith('\n') && resolve(output().stdout.trim()));
    done.then(({ status, stderr }) => reject(new Error(`sim start exited with ${status}: ${stderr}`)), reject);
  });
  return {
    target,
    addresses: target.split(','),
    child,
    done,
    run: (command, { env, ...rest } = {}) => tfwire(command, { ...rest, env: { TFWIRE_TARGET: target, ...env } }),
    stop() {
      child.kill('SIGTERM');
      return done;
    },
  };
}
