import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import type { Outputs } from '../ops/op.ts';
import type { Allowance } from '../state/memory.ts';
import { atNode, type Plan, type PlanNode, type Source } from './plan.ts';

export interface PlanRunner {
  readonly allowance: Allowance;
  /** Once aborted, no further node starts, and the run fails with the signal's reason. */
  readonly signal: AbortSignal;
  runNode(node: PlanNode, inputs: readonly Tensor[]): Outputs;
  /** Aborts `signal`, so that the nodes still waiting take nothing. */
  abort(reason: Error): void;
}

/** Starts each node as soon as its inputs are ready: one that waits holds up only those that depend on it. */
export function runPlan(plan: Plan, feeds: readonly Tensor[], runner: PlanRunner): Promise<readonly Tensor[]> {
  const { nodes, fetches } = plan;
  runner.allowance.spendNodes(nodes.length);
  const outputs = new Array<readonly Tensor[]>(nodes.length);
  const waiting = nodes.map((node) => node.dependencyCount);
  const ready = nodes.filter((node) => node.dependencyCount === 0);
  const tensorAt = ({ node, index }: Source) => (node ? outputs[node.id]! : feeds)[index]!;
  let started = 0;
  let finished = 0;

  return new Promise((resolve, reject) => {
    function finish(node: PlanNode, tensors: readonly Tensor[]): void {
      if (tensors.length !== node.outputCount) {
        throw invalid(`${node.kernel.name} gave ${tensors.length} outputs where ${node.outputCount} were declared.`);
      }
      outputs[node.id] = tensors;
      finished++;
      for (const dependent of node.dependents) if (--waiting[dependent.id]! === 0) ready.push(dependent);
    }

    function fail(node: PlanNode, error: unknown): void {
      runner.abort(atNode(error, node.def));
    }

    function start(node: PlanNode): void {
      const result = runner.runNode(node, node.inputs.map(tensorAt));
      if (!(result instanceof Promise)) {
        finish(node, result);
        return;
      }
      runner.allowance
        .waitFor(result)
        .then((tensors) => finish(node, tensors))
        .catch((error) => fail(node, error))
        .then(advance);
    }

    function advance(): void {
      while (started < ready.length && !runner.signal.aborted) {
        const node = ready[started++]!;
        try {
          start(node);
        } catch (error) {
          fail(node, error);
        }
      }
      if (runner.signal.aborted) reject(runner.signal.reason);
      else if (finished === nodes.length) resolve(fetches.map(tensorAt));
    }

    advance();
  });
}
