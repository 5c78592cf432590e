// npm run bench [-- WORD...]: runs the comparisons whose title holds one of the words, or all of them.
import '../../scripts/provide-require.ts';
import { cpus } from 'node:os';
import { callsComparisons } from './calls.ts';
import { codecComparisons } from './codec.ts';
import { compare, RUNS } from './compare.ts';
import { drainComparisons } from './drain.ts';
import { editGrowthChecks } from './edit.ts';
import { encodeComparisons } from './encode.ts';
import { growthChecks, measureGrowth } from './growth.ts';
import { queryComparisons } from './queries.ts';
import { runtimeComparisons } from './runtime.ts';
import { tensorComparisons } from './tensors.ts';
import { workerComparisons } from './workers.ts';

const words = process.argv.slice(2).map((word) => word.toLowerCase());
const chosen = ({ title }) => words.length === 0 || words.some((word) => title.toLowerCase().includes(word));

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, median of at least ${RUNS} runs\n`);
console.log('| Work | tfwire | Memory | Peer | Peer takes | tfwire is |\n|---|---|---|---|---|---|');
const comparisons = [
  codecComparisons,
  encodeComparisons,
  queryComparisons,
  tensorComparisons,
  callsComparisons,
  drainComparisons,
  runtimeComparisons,
  workerComparisons,
];
for (const comparison of comparisons.flat().filter(chosen)) await compare(comparison);
console.log('\n| Work | Usual size | Ten times that | Growth |\n|---|---|---|---|');
for (const check of [...growthChecks, ...editGrowthChecks].filter(chosen)) await measureGrowth(check);
