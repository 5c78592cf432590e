import protobuf from 'protobufjs/light.js';
import { TfwireError } from '../common/error.ts';
import { closest } from '../common/suggest.ts';
import { builtIn, builtInRoot, TOP_LEVEL_NAMES } from './registry.ts';

export type Declaration = protobuf.Type | protobuf.Enum | protobuf.Service;

/** How Java, Scala and Python spell the way to a TensorFlow type. What follows may hold further package names. */
const BINDING_PREFIX = /^(?:org\.(?:platanios\.)?tensorflow|tf|(?:\w+\.)*\w+_pb2)\./;

/** The built-in types, under the user's own if there are any. */
export class Schema {
  readonly #own: ReadonlyMap<string, Declaration>;

  constructor(own: readonly Declaration[] = []) {
    this.#own = new Map(own.map((declaration) => [nameOf(declaration), declaration]));
  }

  /** The message that a person means by `name`. Anything else is a usage error that lists the candidates. */
  findType(name: string): protobuf.Type {
    const found = this.find(name, (each) => each instanceof protobuf.Type);
    if (found) return found as protobuf.Type;
    const other = this.find(name);
    if (!other) throw unknownName('type', name, this.allTypes().map(nameOf));
    const kind = other instanceof protobuf.Enum ? 'an enum' : 'a service';
    throw new TfwireError('usage', `${nameOf(other)} is ${kind}, not a message type`, {
      hint: `\`tfwire schema ${other.name}\` describes it`,
    });
  }

  /** The message with exactly this full name, as in an Any's type URL. */
  exactType(fullName: string): protobuf.Type | undefined {
    const name = fullName.replace(/^\./, '');
    const found = this.#own.get(name) ?? builtIn(name);
    return found instanceof protobuf.Type ? found : undefined;
  }

  /** Every message, nested ones too. This builds the whole built-in schema. */
  allTypes(): protobuf.Type[] {
    return this.allDeclarations().filter((each) => each instanceof protobuf.Type);
  }

  allDeclarations(): Declaration[] {
    return [...this.#own.values(), ...declarationsIn(builtInRoot()).filter((each) => !this.#own.has(nameOf(each)))];
  }

  /** Any wanted declaration by its short, partial or full name. Throws if the name is ambiguous. */
  find(name: string, wanted: (each: Declaration) => boolean = () => true): Declaration | undefined {
    const dotted = name.trim().replace(/^.*\//, '').replace(/::|\$/g, '.').replace(/^\./, '');
    const resolve = (fullName: string) => this.#own.get(fullName) ?? (builtIn(fullName) as Declaration | undefined);
    const exact = resolve(dotted);
    if (exact && isDeclaration(exact) && wanted(exact)) return exact;

    const among = (names: Iterable<string>) => matching(dotted, [...names]).map(resolve) as Declaration[];
    let found = among(this.#own.keys()).filter(wanted);
    if (found.length === 0) {
      found = among(TOP_LEVEL_NAMES).filter(wanted);
      // Nested names need the whole schema built, which the usual short name of a TensorFlow type does without.
      if (found.every((each) => each.fullName.startsWith('.google.'))) {
        found = among(this.allDeclarations().map(nameOf)).filter(wanted);
      }
    }
    const sameCase = found.filter((each) => each.fullName.endsWith(`.${dotted}`));
    if (sameCase.length === 1) return sameCase[0];
    if (found.length <= 1) return found[0];
    throw new TfwireError('usage', `"${name}" is ambiguous`, {
      hint: `give one of these:\n${found.map(nameOf).join('\n')}`,
    });
  }
}

/** The full name, without protobufjs's leading dot. */
export function nameOf(object: protobuf.ReflectionObject): string {
  return object.fullName.slice(1);
}

/** Every message, enum and service below `namespace`, each parent before its children. */
export function declarationsIn(namespace: protobuf.NamespaceBase): Declaration[] {
  return namespace.nestedArray.flatMap((child) => [
    ...(isDeclaration(child) ? [child] : []),
    ...(child instanceof protobuf.Namespace ? declarationsIn(child) : []),
  ]);
}

export function unknownName(what: string, name: string, fullNames: readonly string[]): TfwireError {
  const lastPart = (dotted: string) => dotted.slice(dotted.lastIndexOf('.') + 1);
  const near = closest(lastPart(name), fullNames.map(lastPart), 6);
  const candidates = fullNames.filter((fullName) => near.includes(lastPart(fullName))).slice(0, 8);
  const list = candidates.length === 1 ? ` ${candidates[0]}?` : ` one of these?\n${candidates.join('\n')}`;
  return new TfwireError('usage', `unknown ${what} "${name}"`, {
    hint: candidates.length > 0 ? `did you mean${list}` : '`tfwire schema` lists the names, and --schema adds your own',
  });
}

function isDeclaration(object: protobuf.ReflectionObject): object is Declaration {
  return object instanceof protobuf.Type || object instanceof protobuf.Enum || object instanceof protobuf.Service;
}

/** The full names that end with `dotted`, in any letter case. */
function matching(dotted: string, fullNames: readonly string[]): string[] {
  const endingWith = (tail: string) => fullNames.filter((name) => `.${name}`.toLowerCase().endsWith(`.${tail}`));
  const folded = dotted.toLowerCase();
  const direct = endingWith(folded);
  if (direct.length > 0 || !BINDING_PREFIX.test(folded)) return direct;

  const parts = dotted.split('.').slice(folded.match(BINDING_PREFIX)![0].split('.').length - 1);
  for (const [index, part] of parts.entries()) {
    const found = endingWith(parts.slice(index).join('.').toLowerCase()).filter((n) => n.startsWith('tensorflow.'));
    // Only package names may be dropped: `Summary.Event` must not become `Event`.
    if (found.length > 0 || /^[A-Z][a-z]/.test(part)) return found;
  }
  return [];
}
