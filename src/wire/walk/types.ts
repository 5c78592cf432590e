import protobuf from 'protobufjs/light.js';
import { builtIn } from '../../schema/registry.ts';

/** Where to look for the type that an Any names, and for types that fit bytes better than the one given. */
export interface TypeSource {
  exactType(fullName: string): protobuf.Type | undefined;
  allTypes(): readonly protobuf.Type[];
}

/** A type by its full name, from `schema` if there is one and else from the built-in types. */
export function typeNamed(fullName: string, schema: TypeSource | undefined): protobuf.Type | undefined {
  const found = schema ? schema.exactType(fullName) : builtIn(fullName);
  return found instanceof protobuf.Type ? found : undefined;
}

/** The full name in the type URL of an Any. */
export function nameInUrl(typeUrl: string): string {
  return typeUrl.slice(typeUrl.lastIndexOf('/') + 1);
}
