import protobuf from 'protobufjs/light.js';
import { builtInFacts } from './built-in-facts.ts';
import { type Declaration, declaredIn } from './declaration.ts';
import { type Catalogue, catalogueOf } from './facts.ts';
import declarations from './generated/declarations.json';

// Building all of the schema takes longer than decoding a message does, so declarations join the root on demand.
let builtRoot: protobuf.Root | undefined;
const defined = new Set<string>();

/** Full names of the built-in top-level messages, enums and services. Listing them builds none. */
export const TOP_LEVEL_NAMES: readonly string[] = declarations.names.split(' ');

// One string of JSON lines, in the order of the names, costs start-up less than the objects would.
const LINES = declarations.lines.split('\n');

export interface CompiledDeclaration {
  /** The other top-level declarations that it refers to. */
  readonly uses: readonly string[];
  readonly json: protobuf.AnyNestedObject;
}

/** A top-level declaration as the build compiled it, for a root of the caller's own. */
export function compiledDeclaration(name: string): CompiledDeclaration | undefined {
  const line = LINES[TOP_LEVEL_NAMES.indexOf(name)];
  return line === undefined ? undefined : JSON.parse(line);
}

/** The built-in message, enum or service with exactly this full name. */
export function builtIn(fullName: string): Declaration | undefined {
  const parts = fullName.split('.');
  const before = defined.size;
  for (let length = 2; length <= Math.min(parts.length, 3); length++) define(parts.slice(0, length).join('.'));
  if (defined.size > before) root().resolveAll();
  return declaredIn(root(), parts);
}

export const BUILT_IN: Catalogue = { facts: (fullName) => builtInFacts(fullName)!, declaration: builtIn };

/** The catalogue that `declaration` is in. */
export function catalogueAround(declaration: Declaration): Catalogue {
  return declaration.root === builtRoot ? BUILT_IN : catalogueOf(declaration.root);
}

/** The whole built-in schema, for server reflection. */
export function builtInRoot(): protobuf.Root {
  for (const name of TOP_LEVEL_NAMES) define(name);
  root().resolveAll();
  return root();
}

function root(): protobuf.Root {
  builtRoot ??= new protobuf.Root();
  return builtRoot;
}

function define(name: string): void {
  const declaration = defined.has(name) ? undefined : compiledDeclaration(name);
  if (!declaration) return;
  defined.add(name);
  const dot = name.lastIndexOf('.');
  root().define(name.slice(0, dot), { [name.slice(dot + 1)]: declaration.json });
  for (const used of declaration.uses) define(used);
}
