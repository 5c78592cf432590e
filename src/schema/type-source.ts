import protobuf from 'protobufjs/light.js';
import { layoutIn, layoutOf } from './build-type.ts';
import { builtInFacts } from './built-in-facts.ts';
import type { Layout } from './message-type.ts';
import { BUILT_IN, builtIn } from './registry.ts';

/** Where to look for the type that an Any names, and for types that fit bytes better than the one given. */
export interface TypeSource {
  exactType(fullName: string): protobuf.Type | undefined;
  isOwn(fullName: string): boolean;
  typeNames(): readonly string[];
}

/** A type by its full name, from `schema` if there is one and else from the built-in types. */
export function typeNamed(fullName: string, schema: TypeSource | undefined): protobuf.Type | undefined {
  const found = schema ? schema.exactType(fullName) : builtIn(fullName);
  return found instanceof protobuf.Type ? found : undefined;
}

/** Like `typeNamed`, but it builds no built-in type, and is quick enough to ask for every operation of a request. */
export function layoutNamed(fullName: string, schema: TypeSource | undefined): Layout | undefined {
  const name = fullName.startsWith('.') ? fullName.slice(1) : fullName;
  if (!schema?.isOwn(name)) return builtInFacts(name)?.kind === 'message' ? layoutIn(BUILT_IN, name) : undefined;
  const type = schema.exactType(name);
  return type && layoutOf(type);
}

export function allLayouts(schema: TypeSource): Layout[] {
  return schema.typeNames().map((name) => layoutNamed(name, schema)!);
}

/** The full name in the type URL of an Any. */
export function nameInUrl(typeUrl: string): string {
  return typeUrl.slice(typeUrl.lastIndexOf('/') + 1);
}
