// The facts of every built-in declaration, nested ones too, as the build worked them out. Asking builds no type.
import type { Facts } from './facts.ts';
import table from './generated/facts.json';

export const BUILT_IN_NAMES: readonly string[] = table.names.split(' ');

const LINES = table.lines.split('\n');
const parsed = new Map<string, Facts>();

export function builtInFacts(fullName: string): Facts | undefined {
  const line = parsed.has(fullName) ? undefined : LINES[BUILT_IN_NAMES.indexOf(fullName)];
  if (line !== undefined) parsed.set(fullName, JSON.parse(line));
  return parsed.get(fullName);
}
