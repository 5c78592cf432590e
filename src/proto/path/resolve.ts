// Resolves the text of a path or a condition against a message type.
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type Field, Kind, type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { nameInUrl, type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { ANY, embeddedTypeName } from '../binary/embedded.ts';
import { compileTest, type Test } from './comparison.ts';
import { isQuoted, type PathPart, splitAtOperator, splitPath, unquote } from './syntax.ts';

/** One field on the way, with what narrows its values down. A list that nothing narrows leads on through every item. */
export interface PathStep {
  /** The type of the message that the step starts from. */
  readonly owner: MessageType;
  readonly number: number;
  /** Undefined for a number that the type lacks, or where there is no type. */
  readonly field: Field | undefined;
  /** A field given by number also stands for what came under that number with the wrong wire type. */
  readonly isByNumber: boolean;
  /** What the message must meet for the step to lead anywhere. An Any must hold the type that the path names. */
  readonly guards: readonly Condition[];
  /** Which entry of a map. The next step is then the entry's value. */
  readonly key: MapKey | undefined;
  /** What an item must meet, as in `node[name=x]`. */
  readonly selectors: readonly Condition[];
  /** Which item, of those that meet the selectors. A negative one counts from the end. */
  readonly index: number | undefined;
  /** Set when the path goes on inside a bytes field or an unknown one: the type of the message in those bytes. */
  readonly opens: MessageType | undefined;
  /** The same for two steps that pick the same values. */
  readonly identity: string;
}

export interface MapKey {
  /** A string's own bytes, or else the text of an integer or of `true` or `false`. */
  readonly bytes: Buffer;
  readonly test: Test;
}

/** Holds for a message if any value at `path` passes `test`, or with no test if any is set. */
export interface Condition {
  readonly path: readonly PathStep[];
  readonly test: Test | undefined;
  /** Whether it holds for just the other messages. */
  readonly isNegated: boolean;
}

/**
 * Reads a path such as `worker_log[-1].step`, `attrs["T"].type`, `node[name=x].op` or `4.1`. `root` is UNTYPED where
 * there is no type. `schema` has the types that an Any may hold. Throws a usage error.
 */
export function resolvePath(root: MessageType, text: string, schema?: TypeSource): PathStep[] {
  return new PathResolver(root, schema, 0).resolve(text);
}

/** Reads `PATH` or `PATH OP VALUE`, or either after `!`. */
export function resolveCondition(root: MessageType, text: string, schema?: TypeSource): Condition {
  return new PathResolver(root, schema, 0).condition(text);
}

const INTEGER = /^-?\d+$/;
const MAX_FIELD_NUMBER = 2 ** 29 - 1;

type DraftStep = { -readonly [Key in keyof PathStep]: PathStep[Key] };

class PathResolver {
  private readonly steps: DraftStep[] = [];

  constructor(
    private readonly root: MessageType,
    private readonly schema: TypeSource | undefined,
    private readonly selectorDepth: number,
  ) {}

  resolve(text: string): PathStep[] {
    for (const part of splitPath(text)) this.add(part);
    return this.steps;
  }

  condition(text: string): Condition {
    const isNegated = text.startsWith('!');
    const { path, operator, value } = splitAtOperator(isNegated ? text.slice(1) : text);
    if (operator === '~' && path.endsWith('!')) {
      throw usage('there is no operator !~', `write !${path.slice(0, -1)}~${value}`);
    }
    if (operator === '=' && value.startsWith('~')) {
      throw usage(
        'there is no operator =~',
        `write ${path}${value} to match a pattern, or ${path}="${value}" for that text`,
      );
    }
    const steps = this.resolve(path);
    return { path: steps, test: operator && compileTest(steps.at(-1)!.field, operator, value.trim()), isNegated };
  }

  private add(part: PathPart): void {
    const { text, isBracketed } = part;
    const last = this.steps.at(-1);
    const isList = last !== undefined && last.index === undefined && (last.field?.repeated ?? true);
    // After a list that goes by name, a bare word is an item or a key. After one that goes by number, it is a field.
    const mayNarrow = isBracketed || (isList && !last.isByNumber);
    // JSONPath spells out "every item", which is what a list alone means here.
    if (isList && isBracketed && !last.field?.isMap && text === '*') return;
    if (!last || !mayNarrow) this.addField(part);
    else if (isList && last.field?.isMap) this.addKey(last, part);
    else if (INTEGER.test(text)) {
      if (!isList && !(last.isByNumber && last.index === undefined))
        throw usage(`${nameOf(last)} is not a list, so it has no item ${text}`);
      last.index = Number(text);
      last.identity += `[${last.index}]`;
    } else if (isBracketed && last.index === undefined && !isQuoted(text) && this.isSelector(last, text)) {
      this.addSelector(last, text);
    } else this.addField(part);
  }

  /** Brackets with no operator in them may also hold the name of an extension, or the type in an Any. */
  private isSelector(last: PathStep, text: string): boolean {
    if (text.startsWith('!') || splitAtOperator(text).operator) return true;
    const type = last.field?.child;
    return type !== undefined && last.field!.repeated && findField(type, splitPath(text)[0]!.text) !== undefined;
  }

  private addKey(map: DraftStep, { text }: PathPart): void {
    const [keyField, valueField] = map.field!.child!.fields as [Field, Field];
    const bytes = unquote(text);
    const shape = keyField.kind === Kind.Bool ? /^(true|false)$/ : INTEGER;
    if (keyField.kind !== Kind.String && !shape.test(bytes.toString())) {
      throw usage(`the keys of ${map.field!.name} are of type ${keyField.typeName}, and "${bytes}" is none`);
    }
    map.key = { bytes, test: compileTest(keyField, '=', text) };
    map.identity += `[${bytes.toString('hex')}]`;
    this.push(map.field!.child!, valueField.number, valueField, false);
  }

  private addSelector(last: DraftStep, text: string): void {
    if (this.selectorDepth === MAX_NESTING) throw usage(`selectors are nested deeper than the limit of ${MAX_NESTING}`);
    const resolver = new PathResolver(this.typeInside(last, true), this.schema, this.selectorDepth + 1);
    last.selectors = [...last.selectors, resolver.condition(text)];
    last.identity += `[${text}]`;
  }

  private addField({ text, isBracketed }: PathPart): void {
    const last = this.steps.at(-1);
    const isNumber = !isBracketed && /^\d+$/.test(text);
    const type = last ? this.typeInside(last, isNumber) : this.root;
    if (isNumber) {
      const number = Number(text);
      if (number < 1 || number > MAX_FIELD_NUMBER)
        throw usage(`field numbers run from 1 to ${MAX_FIELD_NUMBER}, so there is no ${text}`);
      this.push(
        type,
        number,
        type.fields.find((field) => field.number === number),
        true,
      );
      return;
    }
    if (isBracketed && type.name === ANY) {
      this.addAnyContents(type, nameInUrl(text));
      return;
    }
    const name = isBracketed ? `[${unquote(text)}]` : text;
    const field = findField(type, name);
    if (field) {
      this.push(type, field.number, field, false);
      return;
    }
    if (type === UNTYPED)
      throw usage(`with no type, a field has no name such as ${name}`, 'give its number, as in 4.1');
    throw usage(`${type.shortName} has no field ${name}`, this.adviceFor(type, name));
  }

  private adviceFor(type: MessageType, name: string): string {
    const deeper = pathsTo(type, name);
    if (deeper.length > 0) return `did you mean ${deeper.join(' or ')}?`;
    const names = type.fields.map((each) => each.name);
    const key = this.steps.at(-2)?.key?.bytes;
    const asKey = key ? `; a key with a dot in it goes in brackets, as in ["${key}.${name}"]` : '';
    return didYouMean(name, names) ?? `it has ${names.join(', ') || 'none'}${asKey}`;
  }

  /** `[pkg.Type]` after an Any leads into its value, for each Any that holds that type. */
  private addAnyContents(any: MessageType, typeName: string): void {
    const [url, value] = any.fields as [Field, Field];
    const type = typeNamed(typeName, this.schema);
    if (!type) throw usage(`unknown type "${typeName}"`, 'give its full name, and add it with --schema');
    const path = new PathResolver(any, this.schema, 0).resolve(url.name);
    const test: Test = (given) => nameInUrl(given.bytes().toString()) === type.name;
    Object.assign(this.push(any, value.number, value, false), {
      opens: type,
      guards: [{ path, test, isNegated: false }],
      identity: type.name,
    });
  }

  /** The type of the messages that `step` leads to. Bytes of no known type can be entered by number alone. */
  private typeInside(step: DraftStep, allowsUntyped: boolean): MessageType {
    const { field } = step;
    if (field?.child) return field.child;
    if (step.opens) return step.opens;
    const mapKey = this.steps.findLast(({ key }) => key)?.key?.bytes.toString();
    const embedded = field && embeddedTypeName(field, mapKey);
    if (field && !embedded && !(allowsUntyped && field.kind >= Kind.String)) {
      throw usage(`${field.name} is of type ${field.typeName}, which has no fields`);
    }
    step.opens = embedded ? typeNamed(embedded, this.schema)! : UNTYPED;
    step.identity += '{}';
    return step.opens;
  }

  private push(owner: MessageType, number: number, field: Field | undefined, isByNumber: boolean): DraftStep {
    if (this.steps.length > 2 * MAX_NESTING) throw usage(`the path is nested deeper than the limit of ${MAX_NESTING}`);
    const narrowing = { guards: [], key: undefined, selectors: [], index: undefined, opens: undefined };
    this.steps.push({ owner, number, field, isByNumber, ...narrowing, identity: String(number) });
    return this.steps.at(-1)!;
  }
}

function findField(type: MessageType, name: string): Field | undefined {
  return (
    type.fields.find((field) => field.name === name) ??
    type.fields.find((field) => field.jsonName === name || field.textName === name)
  );
}

/** The first few paths to a field of this name in the messages just below `type`. */
function pathsTo(type: MessageType, name: string, levels = 2): string[] {
  const paths = type.fields.flatMap(({ name: outer, child, isMap }) => {
    if (!child || isMap || levels === 0) return [];
    return (findField(child, name) ? [name] : pathsTo(child, name, levels - 1)).map((rest) => `${outer}.${rest}`);
  });
  return paths.slice(0, 3);
}

function nameOf({ field, number }: PathStep): string {
  return field?.name ?? `field ${number}`;
}

function usage(reason: string, hint?: string): TfwireError {
  return new TfwireError('usage', reason, { hint });
}
