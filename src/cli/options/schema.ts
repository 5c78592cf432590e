import type { Command } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { Schema } from '../../schema/lookup.ts';
import { repeated } from './values.ts';

export interface SchemaOptions {
  schema?: string[];
  protoPath?: string[];
}

export function addSchemaOptions<C extends Command>(command: C): C {
  return command
    .option('--schema <file>', 'add the types of a .proto file or descriptor set (repeatable)', repeated(String))
    .option('-I, --proto-path <dir>', 'where to look for imports of --schema (repeatable)', repeated(String));
}

export async function loadSchema({ schema, protoPath }: SchemaOptions): Promise<Schema> {
  if (!schema) {
    if (protoPath) throw new TfwireError('usage', '-I was given without --schema', { hint: 'name a .proto file too' });
    return new Schema();
  }
  const { loadUserSchema } = await import('../../schema/user-schema.ts');
  return loadUserSchema(schema, protoPath ?? []);
}
