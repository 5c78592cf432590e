import type { Tensor } from '../../../tensor/core/tensor.ts';
import type { Environment, Outputs } from './op.ts';

/** Work that may have to wait part way. `yield` stands where `await` would, and costs no promise when nothing waits. */
export type Routine<Result> = Generator<Outputs, Result, readonly Tensor[]>;

/** Runs a routine to its end. The result is a promise only if the routine had to wait. */
export function perform(routine: Routine<readonly Tensor[]>): Outputs {
  const state = advance(routine, []);
  return state instanceof Promise ? finish(routine, state) : state;
}

/** Gives the routine's result, or the next promise that it waits for. */
function advance(routine: Routine<readonly Tensor[]>, given: readonly Tensor[]): Outputs {
  let step = routine.next(given);
  while (!step.done && !(step.value instanceof Promise)) step = routine.next(step.value);
  return step.value;
}

async function finish(routine: Routine<readonly Tensor[]>, first: Outputs): Promise<readonly Tensor[]> {
  let state = first;
  while (state instanceof Promise) state = advance(routine, await state);
  return state;
}

const NOTHING: readonly Tensor[] = [];

/** To be yielded between the rounds of a loop: lets the worker answer other calls, and ends an aborted request. */
export function nextRound({ control }: Environment): Outputs {
  if (control.failure) throw control.failure;
  control.allowance.renew();
  return (control.isDueToPause() && control.pause()?.then(() => NOTHING)) || NOTHING;
}
