import type { TfwireCommand } from './command.ts';

/** Every command, in the order that help lists them. */
export function allCommands(): TfwireCommand[] {
  return [];
}
