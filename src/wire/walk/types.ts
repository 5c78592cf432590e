import protobuf from 'protobufjs/light.js';
import { builtIn } from '../../schema/registry.ts';
import { type Layout, layoutOf } from './layout.ts';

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

const layoutsByName = new WeakMap<object, Map<string, Layout>>();

/** Like `typeNamed`, and quick enough to ask for every operation of a request. */
export function layoutNamed(fullName: string, schema: TypeSource | undefined): Layout | undefined {
  const source = schema ?? builtIn;
  if (!layoutsByName.has(source)) layoutsByName.set(source, new Map());
  const known = layoutsByName.get(source)!;
  const type = known.has(fullName) ? undefined : typeNamed(fullName, schema);
  if (type) known.set(fullName, layoutOf(type));
  return known.get(fullName);
}

/** The full name in the type URL of an Any. */
export function nameInUrl(typeUrl: string): string {
  return typeUrl.slice(typeUrl.lastIndexOf('/') + 1);
}
