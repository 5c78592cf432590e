// npm run bench [-- WORD...]: runs the comparisons whose title holds one of the words, or all of them.
import { cpus } from 'node:os';
import { codecComparisons } from './codec.ts';
import { compare, RUNS } from './compare.ts';
import { drainComparisons } from './drain.ts';
import { growthChecks, measureGrowth } from './growth.ts';
import { workerComparisons } from './workers.ts';

const words = process.argv.slice(2).map((word) => word.toLowerCase());
const chosen = ({ title }) => words.length === 0 || words.some((word) => title.toLowerCase().includes(word));

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, median of at least ${RUNS} runs\n`);
console.log('| Work | tfwire | Memory | Peer | Peer takes | tfwire is |\n|---|---|---|---|---|---|');
for (const comparison of [...codecComparisons, ...drainComparisons, ...workerComparisons].filter(chosen)) {
  await compare(comparison);
}
console.log('\n| Work | Usual size | Ten times that | Growth |\n|---|---|---|---|');
for (const check of growthChecks.filter(chosen)) await measureGrowth(check);
