import { spawn } from 'node:child_process';

/**
 * Tells a signal sent to our whole process group, as Ctrl-C is, from one sent to us alone. Node does not say who sent a
 * signal, so a `cat` stands in the group: asked to echo a line, it does, unless the signal has killed it.
 */
export class GroupWitness {
  private cat = startCat();
  private latest = Promise.resolve(false);

  /** Call it once for each signal. Without a `cat` to run, the answer is no. */
  gotSignalToo(): Promise<boolean> {
    this.latest = this.latest.then(async () => {
      const { child, killed } = this.cat;
      const echoed = new Promise<false>((resolve) => child.stdout.once('data', () => resolve(false)));
      child.stdin.write('\n');
      const wasKilled = await Promise.race([echoed, killed]);
      if (wasKilled) this.cat = startCat();
      return wasKilled;
    });
    return this.latest;
  }

  dismiss(): void {
    this.cat.child.stdin.end();
  }
}

function startCat() {
  // Ctrl-\ would otherwise leave a core file of it.
  const child = spawn('/bin/sh', ['-c', 'ulimit -c 0; exec cat'], { stdio: ['pipe', 'pipe', 'ignore'] });
  child.stdin.on('error', () => {});
  const killed = new Promise<boolean>((resolve) => {
    child.on('exit', (_, signal) => resolve(signal !== null)).on('error', () => resolve(false));
  });
  return { child, killed };
}
