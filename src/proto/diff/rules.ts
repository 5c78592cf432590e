// What `--ignore` and `--key` mean at each place in a message.
import { TfwireError, within } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { ANY, embeddingOf } from '../binary/embedded.ts';
import { countOf, partOfEntry, type Value, valuesOf } from '../binary/values.ts';
import { type PathStep, resolvePath } from '../path/resolve.ts';
import { follow, holdsAll, isSet, isSingle, isWholeList, someValueAt } from '../path/select.ts';
import { selectorPath } from '../path/syntax.ts';

/** What is left of each ignored path that leads through the present place. */
export type Ignored = readonly (readonly PathStep[])[];

export function resolveIgnored(type: MessageType, paths: readonly string[], schema: TypeSource | undefined): Ignored {
  return paths.map((path) => within(`--ignore ${path}`, () => resolvePath(type, path, schema)));
}

/** Gives what is still ignored inside one value of a field, or undefined if all of the value is. */
export type IgnoreTest = (parent: Value, value: Value, index: number) => Ignored | undefined;

const NOTHING: Ignored = [];
const ignoresNothing: IgnoreTest = () => NOTHING;

/** The test for the values of one field, or undefined if the whole field is ignored. */
export function ignoreTestFor(ignored: Ignored, number: number): IgnoreTest | undefined {
  if (ignored.length === 0) return ignoresNothing;
  const paths = ignored.filter(([step]) => step!.number === number);
  if (paths.length === 0) return ignoresNothing;
  if (paths.some((path) => path.length === 1 && !narrows(path[0]!))) return undefined;
  const tests = paths.map(([step, ...rest]) => ({ picks: picker(step!), rest }));
  return (parent, value, index) => {
    const rests = tests.filter(({ picks }) => picks(parent, value, index)).map(({ rest }) => rest);
    return rests.some((rest) => rest.length === 0) ? undefined : rests;
  };
}

function narrows({ key, index, selectors, guards }: PathStep): boolean {
  return key !== undefined || index !== undefined || selectors.length + guards.length > 0;
}

function picker(step: PathStep): (parent: Value, value: Value, index: number) => boolean {
  const { field, key, selectors, index: wanted, guards, opens, owner } = step;
  const positions = new Map<Value, number | undefined>();
  return (parent, value, index) => {
    if (parent.field.child !== owner || !holdsAll(parent, guards)) return false;
    if (key) return key.test(partOfEntry(value, 0));
    if (wanted === undefined) {
      const item = selectors.length > 0 && opens && !value.field.child ? value.openAs(opens) : value;
      return item !== undefined && holdsAll(item, selectors);
    }
    if (selectors.length === 0 && wanted >= 0) return index === wanted;
    if (!positions.has(parent)) {
      const byCount = field && selectors.length === 0;
      positions.set(parent, byCount ? countOf(valuesOf(parent, field)) + wanted : follow(parent, step).next()?.start);
    }
    return positions.get(parent) === (field && selectors.length === 0 ? index : value.start);
  };
}

export const EVENT = 'tensorflow.Event';
export const EVENT_TAG = 'summary.value.tag';

/** The fields by which the items of lists, and the records of streams, are matched. */
export class Keys {
  private readonly names: readonly string[] = [];
  private readonly byType = new Map<MessageType, readonly (readonly [name: string, path: PathStep[]])[]>();

  /** Throws a usage error for a name that no message inside `root` has. */
  constructor(
    root: MessageType,
    names: readonly string[],
    private readonly schema: TypeSource | undefined,
  ) {
    if (names.length === 0) return;
    this.names = [...new Set(names.flatMap((name) => this.spellingsOf(root, name)))];
    const types = new Set([root]);
    for (const type of types) {
      for (const field of type.fields) {
        const embedding = embeddingOf(field);
        const inner = embedding ? typeNamed(embedding.type, schema) : field.child;
        if (inner) types.add(inner);
      }
    }
    const all = [...types];
    const stray = names.find((name) => !all.some((type) => type.name === ANY || this.resolve(type, name)));
    if (stray === undefined) return;
    throw new TfwireError('usage', `--key ${stray}: no message in ${root.shortName} has such a string or number`, {
      hint: didYouMean(
        stray,
        all.flatMap((type) => type.fields.map(({ name }) => name)),
      ),
    });
  }

  /** `node.name` also matches the items of `node` by `name`, and an Event's `tag` is that of its summary. */
  private spellingsOf(root: MessageType, name: string): string[] {
    if (root.name === EVENT && name === 'tag') return [EVENT_TAG, name];
    const path = this.resolve(root, name) ?? [];
    const inItem = path.slice(path.findLastIndex(isWholeList) + 1);
    const isPlain = inItem.length > 0 && inItem.every(isSingle);
    return isPlain && inItem.length < path.length ? [name, inItem.map(({ field }) => field!.name).join('.')] : [name];
  }

  appliesTo(type: MessageType): boolean {
    return this.names.length > 0 && this.pathsOf(type).length > 0;
  }

  /** The selectors that pick `message` out of its list, such as `[name=proj]`. Empty if none of its keys is set. */
  selectorOf(message: Value): string {
    let selector = '';
    for (const [name, path] of this.pathsOf(message.field.child!)) {
      someValueAt(message, path, (value) => {
        if (isSet(value)) selector = selectorPath(selector, name, value);
        return false;
      });
    }
    return selector;
  }

  private pathsOf(type: MessageType) {
    let paths = this.byType.get(type);
    if (!paths) {
      paths = this.names.flatMap((name) => {
        const path = this.resolve(type, name);
        return path ? [[name, path] as const] : [];
      });
      this.byType.set(type, paths);
    }
    return paths;
  }

  private resolve(type: MessageType, name: string): PathStep[] | undefined {
    try {
      const path = resolvePath(type, name, this.schema);
      return path.at(-1)!.field?.child ? undefined : path;
    } catch (error) {
      if (error instanceof TfwireError) return undefined;
      throw error;
    }
  }
}
