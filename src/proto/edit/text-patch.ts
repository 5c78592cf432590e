// Carries an edit of wire bytes into the text format that they came from, so that comments and layout stay.
import { type Field, type MessageType, typeAround, UNTYPED } from '../../schema/message-type.ts';
import { ANY } from '../binary/embedded.ts';
import { Char, isDigit } from '../encode/scanner.ts';
import type { TextScanner } from '../encode/text-scanner.ts';
import { formatMessage, formatOneLine } from '../print/printer.ts';
import { type FieldChange, fieldChanges, type ItemChange } from './field-changes.ts';
import { inside, type MessageChange, SourcePatch } from './source-patch.ts';

export class TextPatch extends SourcePatch<TextScanner> {
  protected readonly comma = ', ';

  protected root(change: MessageChange): void {
    this.message(change, -1);
  }

  /** `opening` is where its bracket is, or -1 for the outermost message. */
  private message(change: MessageChange, opening: number): void {
    const { scanner } = this;
    const { type, before, after } = change;
    const changes = fieldChanges(type, before, after);
    if (opening >= 0) scanner.pos = opening + 1;
    while (scanner.nextField(opening)) {
      const start = scanner.pos;
      const name = scanner.name();
      scanner.colon(start);
      const field = type.fields.find((each) => each.name === name || each.textName === name);
      const changed = field || isDigit(name.charCodeAt(0)) ? changes.get(field) : undefined;
      if (type.name === ANY && name.includes('/')) {
        changes.clear();
        this.anyContents(change, start);
      } else if (!changed) scanner.skipValue(0);
      else if (field?.repeated && this.text[scanner.pos] === Char.OpenBracket) this.bracketedList(field, changed);
      else this.field(field, changed, start);
    }
    const added = [...changes].flatMap(([, changed]) => changed.takeAdded());
    if (added.length > 0) this.append(opening, type, Buffer.concat(added));
  }

  private anyContents(change: MessageChange, start: number): void {
    const contents = this.insideAny(change);
    if (contents) this.message(contents, this.scanner.pos);
    else {
      this.scanner.skipValue(0);
      this.put(start, this.scanner.pos, this.print(change.type, change.after, this.indentAt(start)));
    }
  }

  /** The field whose name is at `start` and whose value is here. `field` is undefined for one given by number. */
  private field(field: Field | undefined, changed: FieldChange, start: number): void {
    const { scanner } = this;
    const item = changed.next();
    const indent = this.indentAt(start);
    if (field && item?.after) this.value(field, item, indent);
    else {
      scanner.skipValue(0);
      if (item?.after) this.put(start, scanner.pos, this.print(UNTYPED, item.after, indent));
      else if (item) this.remove(start, scanner.pos, indent);
    }
  }

  private bracketedList(field: Field, changed: FieldChange): void {
    const { scanner } = this;
    const skip = () => scanner.skipValue(0);
    this.list({
      skip,
      item: () => {
        const item = changed.next();
        return item ? item.after && (() => this.value(field, item, this.indentAt(scanner.pos))) : skip;
      },
      added: (indent) =>
        (changed.isAtEnd ? changed.takeAdded() : []).map((each) => this.printValue(field, each, indent)),
    });
  }

  private value(field: Field, item: ItemChange, indent: string | undefined): void {
    if (field.child) this.message(inside(field.child, item), this.scanner.pos);
    else this.replaceValue(this.printValue(field, item.after!, indent));
  }

  /** Takes its separator too, and its line if nothing else is on that. */
  private remove(start: number, end: number, indent: string | undefined): void {
    const following = this.text.toString('latin1', end, Math.min(end + 200, this.source.end));
    const [after = '', lineEnd] = /^[ \t]*[,;]?[ \t]*(\r?\n)?/.exec(following)!;
    if (lineEnd && indent !== undefined) this.put(start - indent.length, end + after.length, '');
    else this.put(start, end + after.length - (lineEnd?.length ?? 0), '');
  }

  /** Adds fields to the message that has just ended. */
  private append(opening: number, type: MessageType, fields: Uint8Array): void {
    const closing = opening < 0 ? this.source.end : this.scanner.pos - 1;
    const indent = this.indentAt(closing);
    if (indent !== undefined) {
      const inner = opening < 0 ? '' : `${indent}  `;
      const at = closing - indent.length;
      this.put(at, at, inner + this.print(type, fields, inner) + this.newline);
    } else if (opening < 0) this.put(closing, closing, this.newline + this.print(type, fields, ''));
    else
      this.put(
        closing,
        closing,
        `${this.text[closing - 1] === Char.Space ? '' : ' '}${this.print(type, fields, undefined)} `,
      );
  }

  private printValue(field: Field, item: Uint8Array, indent: string | undefined): string {
    return this.print(typeAround(field), item, indent).slice(field.textName.length).replace(/^:? /, '');
  }

  /** On one line where there is no `indent` for further ones. */
  private print(type: MessageType, bytes: Uint8Array, indent: string | undefined): string {
    if (indent === undefined) return formatOneLine(type, bytes).slice(2, -2);
    return formatMessage(type, bytes, { format: 'text' }).replaceAll('\n', this.newline + indent);
  }
}
