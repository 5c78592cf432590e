// What `sim inject`, `sim reset` and `sim stop` ask of running simulators. Each resolves with the workers' status.

import type { FaultName, FaultSettings, WorkerStatus } from '../../api-types.ts';
import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { Code } from '../../rpc/status.ts';
import { codec } from '../../schema/codec.ts';
import type { ScenarioText } from '../../schema/generated/messages.ts';
import type { Simulator } from './simulator.ts';
import { statusAfter } from './status.ts';

const DURATIONS = ['grace', 'downtime', 'delay', 'duration'];

/** The fault as a scenario has it. `spell` writes the name of a setting as the caller knows it, for errors. */
export function faultMessage(
  name: FaultName,
  { atStep, ...settings }: FaultSettings,
  spell: (setting: string) => string = String,
): object {
  const kinds = codec('tfwire.Scenario.Fault').type.fields.filter(({ child, name }) => child && name !== 'at_call');
  const names = kinds.map((field) => field.name.replaceAll('_', '-'));
  const kind = kinds[names.indexOf(name)];
  if (!kind) throw new TfwireError('usage', `there is no fault "${name}"`, { hint: didYouMean(name, names) });
  const known = kind.child!.fields.map(({ jsonName }) => jsonName);
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const stray = given.find(([setting]) => !known.includes(setting));
  if (stray) {
    throw new TfwireError('usage', `${spell(stray[0])} is not a setting of ${name}`, {
      hint: known.length > 0 ? `${name} takes ${known.map(spell).join(', ')}` : undefined,
    });
  }
  return { atStep, [kind.jsonName]: Object.fromEntries(given.map(([key, value]) => [key, fieldValue(key, value)])) };
}

export function inject(simulators: readonly Simulator[], fault: object): Promise<WorkerStatus[]> {
  return statusAfter(simulators, (simulator) => simulator.call('Inject', { ...fault, worker: simulator.workers }));
}

export async function reset(simulators: readonly Simulator[], scenario?: ScenarioText): Promise<WorkerStatus[]> {
  try {
    return await statusAfter(simulators, (each) => each.call('ResetWorkers', { workers: each.workers, scenario }));
  } catch (error) {
    // The simulator has found a mistake in the scenario, which is bad input as it would be at the start.
    const isInScenario = scenario && error instanceof TfwireError && error.kind === 'usage';
    throw isInScenario ? new TfwireError('input', error.message, { cause: error }) : error;
  }
}

export function stop(simulators: readonly Simulator[]): Promise<WorkerStatus[]> {
  return statusAfter(simulators, (simulator) => simulator.call('StopWorkers', { workers: simulator.workers }));
}

function fieldValue(setting: string, value: unknown): unknown {
  if (setting === 'status') return statusCode(String(value));
  if (setting === 'core') return [value].flat();
  return DURATIONS.includes(setting) && typeof value === 'number' ? `${value.toFixed(3)}ms` : value;
}

/** A name in any letter case, or a number. */
function statusCode(text: string): number {
  const failures = Object.entries(Code).filter(([, code]) => code >= Code.CANCELLED && code <= Code.UNAUTHENTICATED);
  const wanted = text.toUpperCase().replaceAll('-', '_');
  const found = failures.find(([name, code]) => name === wanted || String(code) === wanted);
  if (found) return found[1];
  const names = failures.map(([name]) => name);
  throw new TfwireError('usage', `a call cannot fail with the status "${text}"`, {
    hint: didYouMean(text, names) ?? `give one of ${names.join(', ')}`,
  });
}
