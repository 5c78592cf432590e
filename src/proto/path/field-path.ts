import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';

export interface PathStep {
  readonly field: Field;
  /** Which item of a list. A negative one counts from the end. */
  readonly index?: number;
  /** Which entry of a map. The next step is then the entry's value. */
  readonly key?: string;
}

/** A name, with or without a dot before it, or something in brackets, with or without quotes. */
const PART = /\.?(?:([^.[\]]+)|\[\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\]]*?))\s*\])/gy;

/** Reads a path such as `worker_log[-1].step` or `attrs["T"].type`. A field may go by either of its names. */
export function resolvePath(root: MessageType, text: string): PathStep[] {
  const fail = (reason: string, hint?: string) => new TfwireError('usage', reason, { hint });
  const parts = [...text.matchAll(PART)];
  if (parts.length === 0 || parts.reduce((length, [part]) => length + part.length, 0) < text.length) {
    throw fail('not a field path', 'write it like worker_log[0].step or attrs["T"].type');
  }
  const steps: PathStep[] = [];
  for (const [, bare, doubleQuoted, singleQuoted, bracketed] of parts) {
    const word = bare ?? doubleQuoted?.replace(/\\(.)/g, '$1') ?? singleQuoted ?? bracketed!;
    const last = steps.at(-1);
    const list = last?.field.repeated && last.index === undefined ? last.field : undefined;
    const type = last ? last.field.child : root;
    if (list?.isMap) {
      const [key, value] = list.child!.fields as [Field, Field];
      const shape = key.kind === Kind.String ? /^/ : key.kind === Kind.Bool ? /^(true|false)$/ : /^-?\d+$/;
      if (!shape.test(word)) throw fail(`the keys of ${list.name} are of type ${key.typeName}, and "${word}" is none`);
      steps.splice(-1, 1, { field: list, key: word }, { field: value });
    } else if (/^-?\d+$/.test(word)) {
      if (!list) throw fail(`${last?.field.name ?? root.shortName} is not a list, so it has no item ${word}`);
      steps.splice(-1, 1, { field: list, index: Number(word) });
    } else if (!type) throw fail(`${last!.field.name} is of type ${last!.field.typeName}, which has no fields`);
    else {
      const name = bare ?? `[${word}]`;
      const field = type.fields.find((each) => [each.name, each.jsonName, each.textName].includes(name));
      const names = type.fields.map((each) => each.name);
      if (!field) {
        throw fail(
          `${type.shortName} has no field ${name}`,
          didYouMean(name, names) ?? `it has ${names.join(', ') || 'none'}`,
        );
      }
      steps.push({ field });
    }
  }
  return steps;
}
