import { TfwireError } from '../base/error.ts';
import { closest } from '../base/suggest.ts';
import { messageTypeIn } from './build-type.ts';
import { BUILT_IN_NAMES, builtInDescriptor, modulesOf, outermostOf } from './built-in.ts';
import type { Catalogue, DeclarationKind, Descriptor, ServiceDescriptor } from './descriptor.ts';
import type { MessageType } from './message-type.ts';
import { dotted, leadsTo, spellingsOf, withoutBuilder } from './spellings.ts';
import { typeNamed } from './type-source.ts';

/** What the user's files declare. The catalogue also has the built-in types that those use. */
export interface OwnDeclarations {
  /** For each full name, the file that declares it, as `event` for event.proto. */
  readonly modules: ReadonlyMap<string, string>;
  readonly catalogue: Catalogue;
}

/** One method of a service, with its messages. */
export interface MethodType {
  readonly request: MessageType;
  readonly response: MessageType;
  readonly requestStream: boolean;
  readonly responseStream: boolean;
}

type Filter = (fullName: string) => boolean;

/** The built-in types, under the user's own if there are any. */
export class Schema {
  readonly #ownModules: ReadonlyMap<string, string>;
  readonly #own: Catalogue | undefined;

  constructor(own?: OwnDeclarations) {
    this.#ownModules = own?.modules ?? new Map();
    this.#own = own?.catalogue;
  }

  /** The message that a person means by `name`. Anything else is a usage error that lists the candidates. */
  findType(name: string): MessageType {
    const found = this.#resolve(name, (fullName) => this.kindOf(fullName) === 'message');
    if (found) return this.exactType(found)!;
    const other = this.find(name);
    if (!other) throw this.misplaced(name) ?? unknownName('type', name, this.typeNames());
    const kind = this.kindOf(other) === 'enum' ? 'an enum' : 'a service';
    throw new TfwireError('usage', `${other} is ${kind}, not a message type`, {
      hint: `\`tfwire schema ${lastPart(other)}\` describes it`,
    });
  }

  /** The full name of the message, enum or service that a person means by `name`. Throws if it is ambiguous. */
  find(name: string): string | undefined {
    return this.#resolve(name, () => true);
  }

  /** The error for a name that is known, but not under the module or package that it is given with. */
  misplaced(name: string): TfwireError | undefined {
    const parts = withoutBuilder(dotted(name)).split('.');
    const known = parts.length > 1 ? endingWith(parts.at(-1)!, this.allNames()) : [];
    if (known.length === 0) return undefined;
    const spell = (each: string) =>
      [each, ...this.#modulesOf(each).map((module) => `(in ${module}_pb2)`)].slice(0, 2).join(' ');
    return new TfwireError(
      'usage',
      `unknown type "${name}": ${parts.slice(0, -1).join('.')} has no ${parts.at(-1)} that tfwire knows`,
      {
        hint: `add its .proto file with --schema, or give one of these:\n${known.slice(0, 8).map(spell).join('\n')}`,
      },
    );
  }

  /** The message with exactly this full name, as in an Any's type URL. */
  exactType(fullName: string): MessageType | undefined {
    const name = fullName.replace(/^\./, '');
    if (!this.isOwn(name)) return typeNamed(name, undefined);
    return this.kindOf(name) === 'message' ? messageTypeIn(this.#own!, name) : undefined;
  }

  /** The method that a gRPC path such as `/tensorflow.WorkerService/GetStatus` calls. */
  methodAt(path: string): MethodType | undefined {
    const [serviceName = '', name] = path.replace(/^\//, '').split('/');
    const method = this.service(serviceName)?.methods.find((each) => each.name === name);
    if (!method) return undefined;
    const { requestType, responseType, requestStream = false, responseStream = false } = method;
    return {
      request: this.exactType(requestType)!,
      response: this.exactType(responseType)!,
      requestStream,
      responseStream,
    };
  }

  service(fullName: string): ServiceDescriptor | undefined {
    const descriptor = this.descriptor(fullName);
    return descriptor?.kind === 'service' ? descriptor : undefined;
  }

  /** Whether the user's own files declare exactly this full name. */
  isOwn(fullName: string): boolean {
    return this.#ownModules.has(fullName);
  }

  /** The full name of every message, nested ones too. */
  typeNames(): string[] {
    return this.allNames().filter((fullName) => this.kindOf(fullName) === 'message');
  }

  /** The full name of every message, enum and service. */
  allNames(): string[] {
    return [...new Set([...this.#ownModules.keys(), ...BUILT_IN_NAMES])];
  }

  descriptor(fullName: string): Descriptor | undefined {
    return this.isOwn(fullName) ? this.#own!.descriptor(fullName) : builtInDescriptor(fullName);
  }

  kindOf(fullName: string): DeclarationKind | undefined {
    return this.descriptor(fullName)?.kind;
  }

  /** What the user's file says above one of its declarations, or above a member of that. */
  ownComment(fullName: string, member?: string): string | undefined {
    return this.isOwn(fullName) ? this.#own!.comment?.(fullName, member) : undefined;
  }

  #modulesOf(fullName: string): string[] {
    return this.isOwn(fullName) ? [this.#ownModules.get(fullName)!] : modulesOf(fullName);
  }

  #resolve(name: string, wanted: Filter): string | undefined {
    const given = dotted(name);
    if (this.descriptor(given) && wanted(given)) return given;
    for (const spelling of spellingsOf(given)) {
      const parts = spelling.split('.');
      // First the whole name as the end of a full name, and then with more and more of it taken as a module path.
      for (let start = 0; start < parts.length; start++) {
        const tail = parts.slice(start).join('.');
        const path = parts.slice(0, start);
        const fits: Filter = (each) => wanted(each) && (start === 0 || leadsTo(path, each, this.#modulesOf(each)));
        const found = this.#likeliest(tail, fits);
        const sameCase = found.filter((each) => `.${each}`.endsWith(`.${tail}`));
        if (sameCase.length === 1) return sameCase[0];
        if (found.length === 1) return found[0];
        if (found.length === 0) continue;
        throw new TfwireError('usage', `"${name}" is ambiguous`, { hint: `give one of these:\n${found.join('\n')}` });
      }
    }
    return undefined;
  }

  /** The user's types win a clash of names, then TensorFlow's top-level ones, its nested ones, and the related ones. */
  #likeliest(tail: string, fits: Filter): string[] {
    const own = endingWith(tail, [...this.#ownModules.keys()]).filter(fits);
    if (own.length > 0) return own;
    const found = coreFirst(endingWith(tail, BUILT_IN_NAMES).filter(fits));
    const topLevel = found.filter((each) => outermostOf(each) === each);
    return topLevel.some((each) => !each.startsWith('google.')) ? topLevel : found;
  }
}

export function unknownName(what: string, name: string, fullNames: readonly string[]): TfwireError {
  const near = closest(lastPart(name), fullNames.map(lastPart), 6);
  const candidates = coreFirst(fullNames.filter((fullName) => near.includes(lastPart(fullName)))).slice(0, 8);
  const list = candidates.length === 1 ? ` ${candidates[0]}?` : ` one of these?\n${candidates.join('\n')}`;
  return new TfwireError('usage', `unknown ${what} "${name}"`, {
    hint: candidates.length > 0 ? `did you mean${list}` : '`tfwire schema` lists the names, and --schema adds your own',
  });
}

/** Leaves out the related types, unless there are no others. */
function coreFirst(fullNames: string[]): string[] {
  const core = fullNames.filter((each) => !builtInDescriptor(each)?.isRelated);
  return core.length > 0 ? core : fullNames;
}

function lastPart(name: string): string {
  return name.slice(name.lastIndexOf('.') + 1);
}

/** The full names whose last parts are `tail`, in any letter case. */
function endingWith(tail: string, fullNames: readonly string[]): string[] {
  const lowerCase = tail.toLowerCase();
  const { length } = tail;
  return fullNames.filter(
    (name) =>
      (name.length === length || name[name.length - length - 1] === '.') &&
      name.slice(-length).toLowerCase() === lowerCase,
  );
}
