import { randomFillSync } from 'node:crypto';
import Long from 'long';
import { Cluster, type ClusterOptions } from './cluster.ts';
import { loadPlan } from './scenario/load.ts';
import type { SimFlags } from './scenario/plan.ts';
import { systemClock } from './worker/clock.ts';

/** Starts the cluster that the flags describe, on the real clock. Nothing listens if anything is wrong with them. */
export async function startCluster(flags: SimFlags, notice?: ClusterOptions['notice']): Promise<Cluster> {
  return Cluster.start(await loadPlan(flags), { clock: systemClock, newIncarnation, notice });
}

function newIncarnation(): Long {
  const [low, high] = randomFillSync(new Int32Array(2));
  // TensorFlow takes 0 for an invalid incarnation.
  return new Long(low! | 1, high, true);
}
