import type { Command } from 'commander';
import { repeated } from './values.ts';

export function addSchemaOptions<C extends Command>(command: C): C {
  return command
    .option('--schema <file>', 'add the types of a .proto file or descriptor set (repeatable)', repeated(String))
    .option('-I, --proto-path <dir>', 'where to look for imports of --schema (repeatable)', repeated(String));
}
