import type { Scenario_Crash } from '../../schema/generated/messages.ts';
import { numberIn } from '../scenario/mistake.ts';
import { EXIT_CODE } from '../worker/life.ts';
import type { Fault } from './fault.ts';

/** Ends the worker with no heartbeat having said that anything was wrong. */
export function crash({ exitCode }: Scenario_Crash): Fault {
  const code = numberIn('exit_code', exitCode, 0, 255) ?? EXIT_CODE.killed;
  return { about: 'crash', timing: 'fetched', apply: ({ life }) => life.end(code, 'crashed') };
}
