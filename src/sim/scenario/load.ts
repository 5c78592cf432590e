import { codec } from '../../schema/codec.ts';
import { type Plan, planOf, type SimFlags } from './plan.ts';

/** The plan that the SIM flags describe. With no scenario, the text parsers are never loaded. */
export async function loadPlan(flags: SimFlags): Promise<Plan> {
  if (flags.scenario === undefined) return planOf(codec('tfwire.Scenario').decode(new Uint8Array()), '.', flags);
  const { findScenario, planFromText } = await import('./read.ts');
  return planFromText(await findScenario(flags.scenario), flags);
}
