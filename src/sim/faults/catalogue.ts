import { codec } from '../../schema/codec.ts';
import type { Scenario_Fault } from '../../schema/generated/messages.ts';
import { inField, scenarioError } from '../scenario/fields.ts';
import { fail, hang, latency } from './call-faults.ts';
import type { Fault } from './fault.ts';
import { clear, crash, internalError, preempt, restart } from './life-faults.ts';
import { nan, stall } from './outfeed-faults.ts';

type Kind = NonNullable<Scenario_Fault['kind']>;
type Maker<K extends Kind> = (spec: NonNullable<Scenario_Fault[K]>, cores: number) => Fault;

/** A new fault is a message in scenario.proto, a function in this folder and an entry in this table. */
const MAKERS: { [K in Kind]: Maker<K> } = {
  preempt,
  internalError,
  crash,
  restart,
  hang,
  latency,
  fail,
  stall,
  nan,
  clear,
};

/** The fault that a message describes, for workers with this many cores. Throws a ScenarioError. */
export function faultOf(spec: Scenario_Fault, cores: number): Fault {
  const kind = kindOf(spec);
  const path = [fieldName(kind)];
  const fault = inField(path, () => make(kind, spec, cores));
  return { ...fault, check: (feeds, nextStep) => inField(path, () => fault.check?.(feeds, nextStep)) };
}

function make<K extends Kind>(kind: K, spec: Scenario_Fault, cores: number): Fault {
  return MAKERS[kind](spec[kind]!, cores);
}

function kindOf({ kind }: Scenario_Fault): Kind {
  if (kind) return kind;
  const kinds = Object.keys(MAKERS).map((each) => `${fieldName(each)} {}`);
  throw scenarioError([], 'the fault does not say what happens', `add one of ${kinds.join(', ')}`);
}

function fieldName(kind: string): string {
  return codec('tfwire.Scenario.Fault').type.fields.find(({ jsonName }) => jsonName === kind)!.name;
}
