import { type Simulator, withSimulators } from '../../../client/control/simulator.ts';
import type { TfwireCommand } from '../../command.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';
import { controlAddress, withWorkers } from '../../options/target.ts';

export function addControlOptions(command: TfwireCommand): TfwireCommand {
  return addClientOptions(command).usesEnvironment(
    'TFWIRE_CONTROL',
    'Set by `tfwire sim run`: where to ask about the workers when none of them answers.',
  );
}

/** Runs `work` on the simulators of the workers that the flags choose. Ctrl-C aborts `signal`. */
export function withControl(
  options: ClientOptions,
  work: (simulators: Simulator[], signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const control = controlAddress();
  // The list is read twice because a chosen worker that has ended is reached through one that was not chosen.
  return withClient({ ...options, worker: undefined }, (all) =>
    withWorkers({ ...options, target: all.map(({ address }) => address).join() }, (chosen, signal) =>
      withSimulators({ chosen, all, control }, (simulators) => work(simulators, signal)),
    ),
  );
}
