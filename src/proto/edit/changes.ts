// `--set` and `--unset`, for `edit` and `encode` alike.
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { ParseOptions } from '../encode/parse-message.ts';
import { resolvePath } from '../path/resolve.ts';
import { type PathPart, splitAtOperator, splitPath } from '../path/syntax.ts';
import { PathEditor } from './path-editor.ts';
import { valueIn, WireFields } from './wire-fields.ts';

export interface Change {
  readonly flag: 'set' | 'unset';
  /** `PATH=VALUE`, or for `unset` a path alone. */
  readonly text: string;
}

export interface Editor {
  /** Makes the changes, in order, in a sound message. `onChange` sees the message after each that did something. */
  apply(bytes: Uint8Array, onChange?: (edited: Uint8Array) => void): Uint8Array;
  /** The changes whose path has led to nothing in any message so far. */
  unused(): Change[];
}

/** The first assignment to a whole list replaces it, and later ones add to it. `type` may be `UNTYPED`. */
export function compileChanges(type: MessageType, changes: readonly Change[], options: ParseOptions): Editor {
  const assigned = new Set<string>();
  const editors = changes.map((change) =>
    about(change, () => {
      const { path, value } = partsOf(change);
      // Each level takes a name and an index at most.
      const steps =
        splitPath(path).length > 2 * (MAX_NESTING + 1) ? undefined : resolvePath(type, path, options.schema);
      if (!steps || steps.length > MAX_NESTING + 1)
        throw new TfwireError('input', `the path is nested deeper than the limit of ${MAX_NESTING}`);
      if (value === undefined) return new PathEditor(steps, undefined, options);
      const adds = assigned.size === assigned.add(steps.map(({ identity }) => identity).join('.')).size;
      return new PathEditor(steps, { value, adds }, options);
    }),
  );
  const unused = new Set(changes);
  return {
    apply(bytes, onChange) {
      const edited = changes.reduce((before, change, index) => {
        const after = about(change, () => editors[index]!.edit(before));
        if (!after) return before;
        unused.delete(change);
        onChange?.(after);
        return after;
      }, bytes);
      // A partial message may get a required field from a change, and must have them all in the end.
      const missing = missingRequired(type, edited);
      if (missing && (options.isPartial || !missingRequired(type, bytes))) {
        throw new TfwireError('input', `the required field ${missing} is missing after the changes`);
      }
      return edited;
    },
    unused: () => [...unused],
  };
}

/** Whether the changes go by field numbers alone, and so need no type. */
export function areUntyped(changes: readonly Change[]): boolean {
  // The value in a selector may have letters, as in 1[2=abc].
  const isByNumber = ({ text }: PathPart) => !/[a-z_]/i.test(splitAtOperator(text).path);
  return changes.every((change) => about(change, () => splitPath(partsOf(change).path).every(isByNumber)));
}

function partsOf({ flag, text }: Change): { path: string; value: string | undefined } {
  const { path, operator, value } = splitAtOperator(text, ['=']);
  if (flag === 'unset' && operator) throw new TfwireError('usage', 'expected a path with no value');
  if (flag === 'unset') return { path, value: undefined };
  if (!operator || path === '')
    throw new TfwireError('usage', 'expected PATH=VALUE', { hint: 'as in exit_code.exit_code=3' });
  return { path, value };
}

function about<T>({ flag, text }: Change, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TfwireError
      ? error.at(`--${flag} ${text.length > 80 ? `${text.slice(0, 77)}...` : text}`)
      : error;
  }
}

const mayRequire = new WeakMap<MessageType, boolean>();

/** The full name of a required field that a sound message lacks, at any depth. */
function missingRequired(type: MessageType, bytes: Uint8Array): string | undefined {
  if (!mayRequire.has(type)) {
    const reachable = new Set([type]);
    for (const each of reachable) for (const { child } of each.fields) if (child) reachable.add(child);
    mayRequire.set(
      type,
      [...reachable].some(({ fields }) => fields.some(({ required }) => required)),
    );
  }
  if (!mayRequire.get(type)) return undefined;
  for (const field of type.fields) {
    if (!field.required && !field.child) continue;
    const values = Array.from(
      WireFields.in(bytes, (tag) => type.find(tag) === field),
      (each) => valueIn(bytes, each),
    );
    if (field.required && values.length === 0) return field.fullName;
    if (!field.child || values.length === 0) continue;
    for (const message of field.repeated ? values : [Buffer.concat(values)]) {
      const missing = missingRequired(field.child, message);
      if (missing) return missing;
    }
  }
  return undefined;
}
