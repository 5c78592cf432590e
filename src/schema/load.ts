import { TfwireError } from '../base/error.ts';
import { Schema } from './lookup.ts';

export interface SchemaOptions {
  /** .proto files and descriptor sets. */
  schema?: readonly string[] | undefined;
  /** Where to look for their imports. */
  protoPath?: readonly string[] | undefined;
}

/** The built-in types, and the user's own if there are any. Only those need protobufjs. */
export async function loadSchema({ schema, protoPath }: SchemaOptions): Promise<Schema> {
  if (!schema) {
    if (protoPath) throw new TfwireError('usage', '-I was given without --schema', { hint: 'name a .proto file too' });
    return new Schema();
  }
  const { loadUserSchema } = await import('./user-schema.ts');
  return loadUserSchema(schema, protoPath ?? []);
}
