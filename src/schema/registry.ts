import protobuf from 'protobufjs/light.js';
import declarations from './generated/declarations.json';

// Building all of the schema takes longer than decoding a message does, so declarations join the root on demand.
const root = new protobuf.Root();
const pending = new Map(declarations.map((declaration) => [declaration.name, declaration]));

/** Full names of the built-in top-level messages, enums and services. Listing them builds none. */
export const TOP_LEVEL_NAMES: readonly string[] = declarations.map(({ name }) => name);

/** The built-in message, enum or service with exactly this full name. */
export function builtIn(fullName: string): protobuf.ReflectionObject | undefined {
  const parts = fullName.split('.');
  const before = pending.size;
  for (let length = 2; length <= Math.min(parts.length, 3); length++) define(parts.slice(0, length).join('.'));
  if (pending.size < before) root.resolveAll();

  let found: protobuf.ReflectionObject | null = root;
  for (const part of parts) found = found instanceof protobuf.Namespace ? found.get(part) : null;
  return found ?? undefined;
}

/** The whole built-in schema, for listings and reflection. */
export function builtInRoot(): protobuf.Root {
  for (const name of TOP_LEVEL_NAMES) define(name);
  root.resolveAll();
  return root;
}

function define(name: string): void {
  const declaration = pending.get(name);
  if (!declaration) return;
  pending.delete(name);
  const dot = name.lastIndexOf('.');
  const json: protobuf.AnyNestedObject = JSON.parse(declaration.json);
  root.define(name.slice(0, dot)).addJSON({ [name.slice(dot + 1)]: json });
  for (const used of declaration.uses) define(used);
}
