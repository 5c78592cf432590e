// Carries an edit of wire bytes into the JSON that they came from, so that its names, order and indentation stay.
import { TfwireError } from '../../base/error.ts';
import { type Field, typeAround } from '../../schema/message-type.ts';
import { ANY } from '../binary/embedded.ts';
import { hasOwnForm } from '../encode/json-encoder.ts';
import type { JsonScanner } from '../encode/json-scanner.ts';
import { formatMessage } from '../print/printer.ts';
import { asSingle } from './assigned-value.ts';
import { type FieldChange, fieldChanges, type ItemChange } from './field-changes.ts';
import { contentsOf, inside, type MessageChange, SourcePatch } from './source-patch.ts';

/** A string, an empty pair of brackets, or a mark of punctuation. */
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g;

/** How much of a message is looked at for its habits. */
const SAMPLE_BYTES = 4096;

export class JsonPatch extends SourcePatch<JsonScanner> {
  private readonly sample = this.text.toString('latin1', 0, Math.min(this.source.end, SAMPLE_BYTES));
  private readonly colon = /^[^:]*: /.test(this.sample) ? ': ' : ':';
  protected readonly comma = this.colon.replace(':', ',');
  /** One level of indentation. */
  private readonly step = /[{[]\r?\n([ \t]+)/.exec(this.sample)?.[1] ?? '';
  /** Whether a new field gets its name from the .proto file. The last that showed a difference decides. */
  private protoNames = false;

  protected root(change: MessageChange): void {
    this.scanner.peek();
    this.message(change, this.step ? '' : undefined);
  }

  /** `indent` is that of the line on which the message starts, or undefined where it is to stay on one line. */
  private message(change: MessageChange, indent: string | undefined): void {
    const { type, before, after } = change;
    const contents = type.name === ANY ? this.insideAny(change) : change;
    const isEmpty = this.text[this.scanner.pos + 1] === this.text[this.scanner.pos]! + 2;
    // JSON writes a Struct, a list of values or a Value as the one field that it has.
    const [only, other] = type.isUnwrapped && !isEmpty ? fieldChanges(type, before, after) : [];
    const [field, changed] = only && !other ? only : [];
    if (field?.repeated) this.items(field, changed!);
    else if (field?.child && !changed!.isAtEnd && !changed!.isEmptied) this.value(field, changed!.next()!, indent);
    else if (contents && !isEmpty && !hasOwnForm(contents.type)) this.members(contents);
    else this.replaceValue(this.print(type.root, after, indent));
  }

  private members({ type, before, after }: MessageChange): void {
    const { scanner } = this;
    const changes = fieldChanges(type, before, after);
    this.list({
      skip: () => this.skipMember(),
      item: () => {
        const indent = this.indentAt(scanner.pos);
        const name = scanner.name();
        scanner.colon();
        const field =
          type.fields.find((each) => each.jsonName === name) ?? type.fields.find((each) => each.name === name);
        if (field && field.name !== field.jsonName) this.protoNames = name === field.name;
        const changed = field && changes.get(field);
        if (!changed) return () => scanner.skipValue(0);
        if (changed.isEmptied) return undefined;
        // The text has `null` or empty brackets.
        if (changed.isAtEnd)
          return () => this.replaceValue(this.print(field, Buffer.concat(changed.takeAdded()), indent));
        return () => (field.repeated ? this.items(field, changed) : this.value(field, changed.next()!, indent));
      },
      added: (indent) =>
        [...changes].flatMap(([field, changed]) => {
          const added = changed.takeAdded();
          if (!field)
            throw new TfwireError('usage', 'JSON has no form for a field that the type lacks', {
              hint: 'add --to text',
            });
          if (added.length === 0) return [];
          return (
            JSON.stringify(this.protoNames ? field.name : field.jsonName) +
            this.colon +
            this.print(field, Buffer.concat(added), indent)
          );
        }),
    });
  }

  /** A list, or the object of a map. */
  private items(field: Field, changed: FieldChange): void {
    const { scanner } = this;
    const skip = () => (field.isMap ? this.skipMember() : scanner.skipValue(0));
    const single = field.isMap ? field : itemOf(field);
    this.list({
      skip,
      item: () => {
        const item = changed.next();
        if (!item) return skip;
        const indent = this.indentAt(scanner.pos);
        return item.after && (() => (field.isMap ? this.entry(field, item, indent) : this.value(single, item, indent)));
      },
      added: (indent) => changed.takeAdded().map((each) => this.printItem(single, each, indent)),
    });
  }

  private entry(map: Field, item: ItemChange, indent: string | undefined): void {
    const { scanner } = this;
    const { type, before, after } = inside(map.child!, item);
    const { child } = type.fields[1]!;
    const start = scanner.pos;
    if (child && Buffer.compare(contentsOf(before, 1), contentsOf(after, 1)) === 0) {
      scanner.name();
      scanner.colon();
      this.message({ type: child, before: contentsOf(before, 2), after: contentsOf(after, 2) }, indent);
    } else {
      this.skipMember();
      this.put(start, scanner.pos, this.printItem(map, item.after!, indent));
    }
  }

  private value(field: Field, item: ItemChange, indent: string | undefined): void {
    if (field.child) this.message(inside(field.child, item), indent);
    else this.replaceValue(this.print(field, item.after!, indent));
  }

  private skipMember(): void {
    this.scanner.name();
    this.scanner.colon();
    this.scanner.skipValue(0);
  }

  private printItem(field: Field, item: Uint8Array, indent: string | undefined): string {
    const json = this.compact(field, item);
    return this.layOut(field.isMap ? json.slice(1, -1) : json, indent);
  }

  private print(field: Field, bytes: Uint8Array, indent: string | undefined): string {
    return this.layOut(this.compact(field, bytes), indent);
  }

  private compact(field: Field, bytes: Uint8Array): string {
    const { schema, protoNames } = this;
    return formatMessage(field.number === 0 ? field.child! : typeAround(field), bytes, {
      format: 'json',
      schema,
      protoNames,
    });
  }

  private layOut(json: string, indent: string | undefined): string {
    let depth = 0;
    const line = () => (indent === undefined ? '' : this.newline + indent + this.step.repeat(depth));
    return json.replace(TOKENS, (token) => {
      if (token.length > 1) return token;
      if (token === ':') return this.colon;
      if (token === ',') return indent === undefined ? this.comma : token + line();
      const opens = token === '{' || token === '[';
      depth += opens ? 1 : -1;
      return opens ? token + line() : line() + token;
    });
  }
}

const itemFields = new WeakMap<Field, Field>();

/** One for each list, since a printer keeps tables by field. */
function itemOf(list: Field): Field {
  if (!itemFields.has(list)) itemFields.set(list, asSingle(list));
  return itemFields.get(list)!;
}
