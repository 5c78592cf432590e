import { peakMegabytes, seconds } from './run.ts';

export const RUNS = Number(process.env.BENCH_RUNS ?? 5);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const formatSeconds = (time) => (time < 1 ? `${(time * 1000).toFixed(0)} ms` : `${time.toFixed(2)} s`);

/**
 * Times tfwire and its peers in turn, so that a noisy moment hits them alike, and prints a row a peer.
 * A job is what `seconds` takes, or has a `measure` of its own. `prepare` makes the inputs and returns the jobs.
 */
export async function compare({ title, runs = RUNS, prepare, format = formatSeconds }) {
  const { ours, peers } = await prepare();
  const jobs = [ours, ...Object.values(peers)];
  const times = jobs.map(() => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, job] of jobs.entries()) {
      if (run < (job.runs ?? runs)) times[index].push(await (job.measure ?? seconds)(job));
    }
  }
  const [own, ...theirs] = times.map(median);
  const memory = `${peakMegabytes(ours).toFixed(0)} MB`;
  Object.keys(peers).forEach((name, index) => {
    const first = index === 0 ? [title, format(own), memory] : ['', '', ''];
    const ratio = theirs[index] / own;
    console.log(`| ${[...first, name, format(theirs[index]), `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`].join(' | ')} |`);
  });
}
