// The conditions of `--where`, and the two ways in which they can answer another question than the one that was meant.
import { within } from '../../base/error.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { TypeSource } from '../../schema/type-source.ts';
import type { Validation } from '../binary/validation.ts';
import { type Value, wholeMessage } from '../binary/values.ts';
import { SUMMARY_VALUE } from '../path/contents.ts';
import { type Condition, type PathStep, resolveCondition, resolvePath } from '../path/resolve.ts';
import { holdsAll, someValueAt } from '../path/select.ts';
import { splitAtOperator } from '../path/syntax.ts';
import { crossesWholeList } from './rows.ts';

/** How many of the records that pass are searched for items that do not. Searching all would double the work. */
const MAX_SEARCHED_RECORDS = 1000;

/** Where the other generation of TensorFlow logs a scalar. */
const OTHER_SCALAR_FIELD: Readonly<Record<string, string>> = {
  tensor: 'TensorFlow 1 logs a scalar in simple_value',
  simple_value: 'TensorFlow 2 logs a scalar in tensor',
};

export class Filter {
  private readonly conditions: readonly Condition[];
  /** The fields, and the paths of the conditions. */
  private readonly paths: readonly (readonly PathStep[])[];
  /** For each condition, whether a record has got as far as it, and whether one has had a value for it. */
  private readonly progress: ('unreached' | 'reached' | 'compared')[];
  private passed = 0;
  private looseItems: string | undefined;

  /** `fields` are the paths that will be printed. Throws a usage error for a path that `type` lacks. */
  constructor(
    type: MessageType,
    private readonly texts: readonly string[],
    fields: readonly string[],
    schema: TypeSource | undefined,
  ) {
    this.conditions = texts.map((text) => within(`--where ${text}`, () => resolveCondition(type, text, schema)));
    this.paths = [...fields.map((text) => resolvePath(type, text, schema)), ...this.conditions.map(({ path }) => path)];
    this.progress = texts.map(() => 'unreached');
  }

  /** Whether a sound message meets every condition. */
  passes(validation: Validation): boolean {
    const message = wholeMessage(validation);
    if (!holdsAll(message, this.conditions)) {
      if (this.passed === 0) this.noteFailure(message);
      return false;
    }
    if (++this.passed <= MAX_SEARCHED_RECORDS) this.looseItems ??= this.findLooseItems(message);
    return true;
  }

  /** What someone should know before trusting the records that passed, or that none did. */
  remarks(): string[] {
    if (this.passed > 0) return this.looseItems ? [this.looseItems] : [];
    const index = this.progress.indexOf('reached');
    if (index < 0) return [];
    const { owner, field } = this.conditions[index]!.path.at(-1)!;
    const advice = owner.name === SUMMARY_VALUE && OTHER_SCALAR_FIELD[field?.name ?? ''];
    const scope = index > 0 ? ' that meets the conditions before it' : '';
    const { path } = splitAtOperator(this.texts[index]!);
    return [`${path} is not set in any record${scope}; ${advice || '--stats lists the paths that are'}`];
  }

  private noteFailure(message: Value): void {
    const { conditions, progress } = this;
    const last = progress.findLastIndex((state) => state !== 'compared');
    for (let index = 0; index <= last; index++) {
      const condition = conditions[index]!;
      if (progress[index] !== 'compared') {
        const hasValue = condition.isNegated || someValueAt(message, condition.path, () => true);
        progress[index] = hasValue ? 'compared' : 'reached';
      }
      if (!holdsAll(message, [condition])) return;
    }
  }

  /** Describes a list that another path reads too, and in which only some items meet a condition. */
  private findLooseItems(message: Value): string | undefined {
    for (const [index, { path, test, isNegated }] of this.conditions.entries()) {
      const others = this.paths.filter((other) => other !== path);
      const isShared = (depth: number) =>
        crossesWholeList(path, path, depth) && others.some((other) => crossesWholeList(other, path, depth));
      const depth = path.findLastIndex((_, at) => isShared(at));
      if (depth < 0 || isNegated) continue;
      const inItem = [{ path: path.slice(depth + 1), test, isNegated }];
      if (!someValueAt(message, path.slice(0, depth + 1), (item) => !holdsAll(item, inItem))) continue;
      const text = this.texts[index]!;
      const list = `${path[depth]!.field!.name}.`;
      const selector = text.includes(list) ? `${text.replace(list, `${list.slice(0, -1)}[`)}]` : 'a selector';
      return `--where keeps whole records, with the items that fail it; pick items with ${selector}`;
    }
    return undefined;
  }
}
