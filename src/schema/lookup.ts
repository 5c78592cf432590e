import protobuf from 'protobufjs/light.js';
import { TfwireError } from '../base/error.ts';
import { closest } from '../base/suggest.ts';
import { messageTypeOf } from './build-type.ts';
import { BUILT_IN_NAMES, builtInFacts } from './built-in-facts.ts';
import { type Declaration, type DeclarationKind, kindOf, nameOf } from './declaration.ts';
import type { MessageType } from './message-type.ts';
import { builtIn, TOP_LEVEL_NAMES } from './registry.ts';
import { typeNamed } from './type-source.ts';

/** How Java, Scala and Python spell the way to a TensorFlow type. What follows may hold further package names. */
const BINDING_PREFIX = /^(?:org\.(?:platanios\.)?tensorflow|tf|(?:\w+\.)*\w+_pb2)\./;

/** The built-in types, under the user's own if there are any. */
export class Schema {
  readonly #own: ReadonlyMap<string, Declaration>;

  constructor(own: readonly Declaration[] = []) {
    this.#own = new Map(own.map((declaration) => [nameOf(declaration), declaration]));
  }

  /** The message that a person means by `name`. Anything else is a usage error that lists the candidates. */
  findType(name: string): MessageType {
    const found = this.#findName(name, (fullName) => this.kindOf(fullName) === 'message');
    if (found) return this.exactType(found)!;
    const other = this.find(name);
    if (!other) throw unknownName('type', name, this.typeNames());
    const kind = other instanceof protobuf.Enum ? 'an enum' : 'a service';
    throw new TfwireError('usage', `${nameOf(other)} is ${kind}, not a message type`, {
      hint: `\`tfwire schema ${other.name}\` describes it`,
    });
  }

  /** The message with exactly this full name, as in an Any's type URL. */
  exactType(fullName: string): MessageType | undefined {
    const own = this.#own.get(fullName.replace(/^\./, ''));
    if (!own) return typeNamed(fullName, undefined);
    return own instanceof protobuf.Type ? messageTypeOf(own) : undefined;
  }

  /** Whether the user's own files declare exactly this full name. */
  isOwn(fullName: string): boolean {
    return this.#own.has(fullName);
  }

  /** The full name of every message, nested ones too. */
  typeNames(): string[] {
    return this.allNames().filter((fullName) => this.kindOf(fullName) === 'message');
  }

  /** The full name of every message, enum and service. */
  allNames(): string[] {
    return [...new Set([...this.#own.keys(), ...BUILT_IN_NAMES])];
  }

  kindOf(fullName: string): DeclarationKind | undefined {
    const own = this.#own.get(fullName);
    return own ? kindOf(own) : builtInFacts(fullName)?.kind;
  }

  /** Any declaration by its short, partial or full name. Throws if the name is ambiguous. */
  find(name: string): Declaration | undefined {
    const fullName = this.#findName(name, (each) => this.kindOf(each) !== undefined);
    return fullName === undefined ? undefined : this.#declaration(fullName);
  }

  #findName(name: string, wanted: (fullName: string) => boolean): string | undefined {
    const dotted = name.trim().replace(/^.*\//, '').replace(/::|\$/g, '.').replace(/^\./, '');
    if (wanted(dotted)) return dotted;

    let found = matching(dotted, [...this.#own.keys()]).filter(wanted);
    if (found.length === 0) {
      found = matching(dotted, TOP_LEVEL_NAMES).filter(wanted);
      // A top-level type of TensorFlow's wins over nested types of the same name.
      if (found.every((each) => each.startsWith('google.'))) found = matching(dotted, this.allNames()).filter(wanted);
    }
    const sameCase = found.filter((each) => `.${each}`.endsWith(`.${dotted}`));
    if (sameCase.length === 1) return sameCase[0];
    if (found.length <= 1) return found[0];
    throw new TfwireError('usage', `"${name}" is ambiguous`, { hint: `give one of these:\n${found.join('\n')}` });
  }

  #declaration(fullName: string): Declaration | undefined {
    return this.#own.get(fullName) ?? builtIn(fullName);
  }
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
