import { Wire } from '../../base/cursor.ts';
import { messageOf, TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { joinFields, type Piece, splitFields, unpack } from '../binary/pieces.ts';
import { type PathStep, resolvePath } from '../path/field-path.ts';
import { Mistake } from './mistake.ts';
import { outline, tooDeep } from './outline.ts';
import { type ParseOptions, parseMessage } from './parse-message.ts';

export type Edit = (bytes: Uint8Array) => Uint8Array;

const EMPTY = new Uint8Array();

/** The first `=` that is not inside the brackets of a map key. */
const ASSIGNMENT = /^((?:[^=[]|\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])+)=(.*)$/s;

/**
 * Compiles `PATH=VALUE` assignments into one edit. It works on wire bytes, so that whatever it does not name passes
 * through untouched. The first assignment to a whole list replaces it, and later ones add to it.
 */
export function compileSets(type: MessageType, assignments: readonly string[], options: ParseOptions): Edit {
  const paths = new Set<string>();
  const edits = assignments.map((assignment) => {
    const asUsage = <T>(work: () => T): T => {
      try {
        return work();
      } catch (error) {
        if (error instanceof Mistake) throw new TfwireError('input', `--set: ${error.message}`);
        if (!(error instanceof TfwireError)) throw error;
        const reason = error.message.replace(/^line \d+, column \d+: /, '');
        throw new TfwireError('usage', `--set ${assignment}: ${reason}`, { hint: error.hint });
      }
    };
    const [, path = '', value = ''] = ASSIGNMENT.exec(assignment) ?? [];
    const edit = asUsage(() => {
      if (path === '') throw new TfwireError('usage', 'expected PATH=VALUE', { hint: 'as in exit_code.exit_code=3' });
      const steps = resolvePath(type, path.trim());
      if (steps.length > MAX_NESTING + 1) throw tooDeep(0);
      const identity = JSON.stringify(steps.map(({ field, index, key }) => [field.number, index, key]));
      const adds = paths.size === paths.add(identity).size;
      const parse = (owner: MessageType, text: string) =>
        splitFields(parseMessage(owner, text, { ...options, format: 'text', isPartial: true, discardUnknown: false }));
      return compile(type, steps, { value, adds, parse });
    });
    return (bytes: Uint8Array) => asUsage(() => edit(bytes));
  });
  return (bytes) =>
    checkRequired(
      type,
      edits.reduce((edited, edit) => edit(edited), bytes),
    );
}

/** A required field may come from an assignment, so only now can one be missed. */
function checkRequired(type: MessageType, bytes: Uint8Array): Uint8Array {
  try {
    type.reflection!.decode(bytes);
    return bytes;
  } catch (error) {
    throw new TfwireError('input', `${messageOf(error)} after --set`, { cause: error });
  }
}

interface Assignment {
  readonly value: string;
  readonly adds: boolean;
  parse(owner: MessageType, text: string): Piece[];
}

function compile(owner: MessageType, [step, ...rest]: readonly PathStep[], assignment: Assignment): Edit {
  const change = compileChange(owner, step!, rest, assignment);
  const { field } = step!;
  const rivals = owner.fields.filter((each) => each.oneof >= 0 && each.oneof === field.oneof && each !== field);
  return (bytes) => {
    const pieces = splitFields(bytes);
    const isOwn = ({ number, wire }: Piece) => owner.find((number << 3) | wire) === field;
    const others = pieces.filter((piece) => !isOwn(piece) && !rivals.some(({ number }) => number === piece.number));
    const after = others.findIndex(({ number }) => number > field.number);
    const at = after < 0 ? others.length : after;
    return joinFields([...others.slice(0, at), ...change(pieces.filter(isOwn)), ...others.slice(at)]);
  };
}

/** What becomes of the values that one field has. */
function compileChange(
  owner: MessageType,
  { field, index, key }: PathStep,
  rest: readonly PathStep[],
  assignment: Assignment,
): (old: Piece[]) => Piece[] {
  const { value, adds, parse } = assignment;
  const holding = (bytes: Uint8Array): Piece => ({ number: field.number, wire: field.wire, value: bytes });

  if (key !== undefined) {
    const [keyField, valueField] = field.child!.fields as [Field, Field];
    const keyText = `key: ${keyField.kind === Kind.String ? JSON.stringify(key) : key}`;
    const valueText = rest.length === 1 ? `value: ${spell(valueField, value, false)}` : '';
    const [fresh] = parse(owner, `${field.textName} { ${keyText} ${valueText}\n}`) as [Piece];
    const inner = rest.length === 1 ? () => fresh.value : compile(field.child!, rest, assignment);
    const keyOf = (entry: Piece) => splitFields(entry.value).find(({ number }) => number === 1)?.value ?? EMPTY;
    return (old) => {
      const at = old.findLastIndex((entry) => Buffer.compare(keyOf(entry), keyOf(fresh)) === 0);
      return old.toSpliced(at < 0 ? old.length : at, 1, holding(inner((old[at] ?? fresh).value)));
    };
  }
  if (rest.length > 0) {
    if (field.repeated && index === undefined) {
      throw new TfwireError('usage', `${field.name} is a list`, { hint: `say which item, as in ${field.name}[0]` });
    }
    const inner = compile(field.child!, rest, assignment);
    return (old) => replaceAt(old, index ?? 0, field, (item) => [holding(inner(item?.value ?? EMPTY))]);
  }

  const given = parse(owner, `${field.textName}: ${spell(field, value, field.repeated && index === undefined)}`);
  const isPacked = field.kind < Kind.String && given[0]?.wire === Wire.Length;
  const repack = (items: Piece[]) =>
    isPacked ? [{ ...given[0]!, value: Buffer.concat(items.map((item) => item.value)) }] : items;
  if (index !== undefined)
    return (old) => repack(replaceAt(unpack(old, field), index, field, () => unpack(given, field)));
  return (old) => (adds && field.repeated ? repack(unpack([...old, ...given], field)) : given);
}

/** A string needs no quotes of its own, since the shell has usually taken them. */
function spell({ kind }: Field, value: string, mayBeList: boolean): string {
  const isSpelt = /^(["']).*\1$/s.test(value) || (mayBeList && /^\[\s*(?:["'].*)?\]$/s.test(value));
  if ((kind === Kind.String || kind === Kind.Bytes) && !isSpelt) return JSON.stringify(value);
  if (holdsSeveral(value)) throw new TfwireError('usage', 'expected one value', { hint: 'give each field a --set' });
  return value;
}

function holdsSeveral(value: string): boolean {
  try {
    return [...outline(`v: ${value}`, 'text').entries!].length > 1;
  } catch {
    // Parsing the value finds the same mistake, and knows the field's type.
    return false;
  }
}

/** The index just past the end adds an item. */
function replaceAt(items: Piece[], index: number, field: Field, make: (old: Piece | undefined) => Piece[]): Piece[] {
  const at = index < 0 ? items.length + index : index;
  if (at >= 0 && at <= items.length) return items.toSpliced(at, 1, ...make(items[at]));
  throw new TfwireError('usage', `${field.name} has no item ${index}`, {
    hint: `${field.name}[${items.length}] adds one at its end`,
  });
}
