import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { Kind, type Layout, type Slot } from '../../schema/message-type.ts';

export interface PathStep {
  readonly slot: Slot;
  /** Which item of a list. A negative one counts from the end. */
  readonly index?: number;
  /** Which entry of a map. The next step is then the entry's value. */
  readonly key?: string;
}

/** A name, with or without a dot before it, or something in brackets, with or without quotes. */
const PART = /\.?(?:([^.[\]]+)|\[\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\]]*?))\s*\])/gy;

/** Reads a path such as `worker_log[-1].step` or `attrs["T"].type`. A field may go by either of its names. */
export function resolvePath(root: Layout, text: string): PathStep[] {
  const fail = (reason: string, hint?: string) => new TfwireError('usage', reason, { hint });
  const parts = [...text.matchAll(PART)];
  if (parts.length === 0 || parts.reduce((length, [part]) => length + part.length, 0) < text.length) {
    throw fail('not a field path', 'write it like worker_log[0].step or attrs["T"].type');
  }
  const steps: PathStep[] = [];
  for (const [, bare, doubleQuoted, singleQuoted, bracketed] of parts) {
    const word = bare ?? doubleQuoted?.replace(/\\(.)/g, '$1') ?? singleQuoted ?? bracketed!;
    const last = steps.at(-1);
    const list = last?.slot.repeated && last.index === undefined ? last.slot : undefined;
    const layout = last ? last.slot.child : root;
    if (list?.isMap) {
      const [key, value] = list.child!.slots as [Slot, Slot];
      const shape = key.kind === Kind.String ? /^/ : key.kind === Kind.Bool ? /^(true|false)$/ : /^-?\d+$/;
      if (!shape.test(word)) throw fail(`the keys of ${list.name} are of type ${key.typeName}, and "${word}" is none`);
      steps.splice(-1, 1, { slot: list, key: word }, { slot: value });
    } else if (/^-?\d+$/.test(word)) {
      if (!list) throw fail(`${last?.slot.name ?? root.shortName} is not a list, so it has no item ${word}`);
      steps.splice(-1, 1, { slot: list, index: Number(word) });
    } else if (!layout) throw fail(`${last!.slot.name} is of type ${last!.slot.typeName}, which has no fields`);
    else {
      const name = bare ?? `[${word}]`;
      const slot = layout.slots.find((each) => [each.name, each.jsonName, each.textName].includes(name));
      const names = layout.slots.map((each) => each.name);
      if (!slot) {
        throw fail(
          `${layout.shortName} has no field ${name}`,
          didYouMean(name, names) ?? `it has ${names.join(', ') || 'none'}`,
        );
      }
      steps.push({ slot });
    }
  }
  return steps;
}
