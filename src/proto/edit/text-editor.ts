// Carries an edit of wire bytes back into the text format that they came from, so that comments and layout stay.
import { bufferView } from '../../base/bytes.ts';
import type { Schema } from '../../schema/lookup.ts';
import { type Field, type MessageType, typeAround, UNTYPED } from '../../schema/message-type.ts';
import { ANY } from '../binary/embedded.ts';
import { MessageText } from '../encode/message-text.ts';
import { createParser } from '../encode/parse-message.ts';
import { Char, type Entry, isDigit } from '../encode/scanner.ts';
import { cutText } from '../encode/split-source.ts';
import { TextScanner } from '../encode/text-scanner.ts';
import { formatMessage, formatOneLine } from '../print/printer.ts';
import type { Editor } from './changes.ts';
import { type Splice, spliced, valueIn, type WireField, wireFields } from './wire-fields.ts';

/** A field as the text writes it. */
interface Written extends Entry {
  readonly end: number;
}

/** A message in the text, with its bytes before and after the edit. */
interface Scope {
  readonly type: MessageType;
  /** Where its opening and closing brackets are. For the outermost, -1 and the end of its text. */
  readonly opening: number;
  readonly closing: number;
  readonly before: Uint8Array;
  readonly after: Uint8Array;
}

/** `text` is UTF-8, and may hold a stream. Only the fields that change are written anew. */
export function editText(type: MessageType, text: Buffer, editor: Editor, schema: Schema): Uint8Array {
  const parse = createParser(type, 'text', { schema, isPartial: true });
  const newline = text[text.indexOf(Char.LineFeed) - 1] === Char.Return ? '\r\n' : '\n';
  const print = (bytes: Uint8Array) => formatMessage(type, bytes, { format: 'text', schema });
  const splices = cutText(text).map((message) => {
    const { start, end } = message;
    let edited: Uint8Array = text.subarray(start, end);
    let reread = parse(message);
    // One change either removes items of a list or alters them, so taken one at a time they line up with the text.
    const after = editor.apply(reread, (changed) => {
      edited = new TextPatch(bufferView(edited), newline, start === 0).of(type, reread, changed);
      reread = parse(MessageText.ofBytes(edited));
    });
    // Text that gives a known field by its number does not line up with its bytes, and is printed afresh.
    const isFaithful = Buffer.compare(reread, after) === 0 || print(reread) === print(after);
    return {
      start,
      end,
      parts: [isFaithful ? edited : Buffer.from(`${start > 0 ? newline : ''}${print(after)}${newline}`)],
    };
  });
  return spliced(text, splices);
}

class TextPatch {
  private readonly scanner = new TextScanner();
  private readonly splices: Splice[] = [];

  constructor(
    private readonly text: Buffer,
    private readonly newline: string,
    /** False for a message of a stream, whose text starts at the end of its heading. */
    private readonly startsLine: boolean,
  ) {
    this.scanner.reset(MessageText.ofBytes(text).bytes, 0, text.length);
  }

  of(type: MessageType, before: Uint8Array, after: Uint8Array): Uint8Array {
    this.message({ type, opening: -1, closing: this.text.length, before, after });
    return spliced(this.text, this.splices);
  }

  private message(scope: Scope): void {
    const { type, before, after } = scope;
    const written = this.fieldsAt(scope.opening);
    const [old, fresh] = [wireFields(before), wireFields(after)];
    const isNumbered = ({ name }: Written) => isDigit(name.charCodeAt(0));
    const isKnown = (each: Written) =>
      isNumbered(each) && type.fields.some(({ number }) => number === Number(each.name));
    if (written.some(isKnown)) return;
    for (const field of [...type.fields, undefined]) {
      const isOwn = ({ tag }: WireField) => type.find(tag) === field;
      const isNamed = (each: Written) =>
        field ? each.name === field.name || each.name === field.textName : isNumbered(each);
      this.field(scope, field, written.filter(isNamed), old.filter(isOwn), fresh.filter(isOwn));
    }
  }

  /** `field` is undefined for all the unknown ones. */
  private field(
    scope: Scope,
    field: Field | undefined,
    written: Written[],
    old: WireField[],
    fresh: WireField[],
  ): void {
    const { before, after } = scope;
    const bytesOf = (bytes: Uint8Array, { start, end }: WireField) => bytes.subarray(start, end);
    const isSame = (a: WireField, b: WireField | undefined) =>
      b !== undefined && Buffer.compare(bytesOf(before, a), bytesOf(after, b)) === 0;
    if (old.length === fresh.length && old.every((each, index) => isSame(each, fresh[index]))) return;
    const around = field ? typeAround(field) : UNTYPED;
    const from = (first: number) => Buffer.concat(fresh.slice(first).map((each) => bytesOf(after, each)));

    if (
      field?.packed ||
      written.length !== old.length ||
      written.some(({ valueStart }) => this.text[valueStart] === Char.OpenBracket)
    ) {
      for (const each of written.slice(1)) this.remove(each);
      if (written[0]) this.replace(written[0], around, from(0));
      else this.append(scope, around, from(0));
      return;
    }
    let next = 0;
    for (const [index, each] of old.entries()) {
      const entry = written[index]!;
      const counterpart = fresh[next];
      if (isSame(each, counterpart)) next++;
      else if (!counterpart || old.length - index > fresh.length - next) this.remove(entry);
      else {
        next++;
        const type = field?.child;
        if (!type || type.name === ANY) this.replace(entry, around, bytesOf(after, counterpart));
        else
          this.message({
            type,
            opening: entry.valueStart,
            closing: entry.end - 1,
            before: valueIn(before, each),
            after: valueIn(after, counterpart),
          });
      }
    }
    if (next < fresh.length) this.append(scope, around, from(next));
  }

  private fieldsAt(opening: number): Written[] {
    const { scanner } = this;
    const found: Written[] = [];
    scanner.pos = opening + 1;
    while (scanner.nextField(opening)) {
      const start = scanner.pos;
      const name = scanner.name();
      scanner.colon(start);
      const valueStart = scanner.pos;
      scanner.skipValue(0);
      found.push({ name, start, valueStart, end: scanner.pos });
    }
    return found;
  }

  private replace(entry: Written, type: MessageType, bytes: Uint8Array): void {
    if (bytes.length === 0) {
      this.remove(entry);
      return;
    }
    const indent = this.lineBefore(entry.start);
    const wasList = this.text[entry.valueStart] === Char.OpenBracket && !type.fields[0]?.child;
    const asList = () =>
      `${entry.name}: [${this.print(type, bytes, '')
        .replaceAll(`${this.newline}${entry.name}: `, ', ')
        .slice(entry.name.length + 2)}]`;
    this.put(
      entry.start,
      entry.end,
      wasList ? asList() : this.print(type, bytes, indent.trim() === '' ? indent : undefined),
    );
  }

  /** Takes its separator too, and its line if nothing else is on that. */
  private remove({ start, end }: Written): void {
    const before = this.lineBefore(start);
    const [after = '', lineEnd] = /^[ \t]*[,;]?[ \t]*(\r?\n)?/.exec(this.text.toString('latin1', end, end + 200))!;
    if (lineEnd && before.trim() === '') this.put(start - before.length, end + after.length, '');
    else this.put(start, end + after.length - (lineEnd?.length ?? 0), '');
  }

  private append({ opening, closing }: Scope, type: MessageType, bytes: Uint8Array): void {
    const indent = this.lineBefore(closing);
    if (indent.trim() === '') {
      const inner = opening < 0 ? '' : `${indent}  `;
      const at = closing - indent.length;
      this.put(at, at, inner + this.print(type, bytes, inner) + this.newline);
    } else if (opening < 0) this.put(closing, closing, this.newline + this.print(type, bytes, ''));
    else this.put(closing, closing, `${indent.endsWith(' ') ? '' : ' '}${this.print(type, bytes, undefined)} `);
  }

  /** On one line where there is no `indent` for further ones. */
  private print(type: MessageType, bytes: Uint8Array, indent: string | undefined): string {
    if (indent === undefined) return formatOneLine(type, bytes).slice(2, -2);
    return formatMessage(type, bytes, { format: 'text' }).replaceAll('\n', this.newline + indent);
  }

  /** What stands before `offset` on its line, or only the end of that where it is more than indentation. */
  private lineBefore(offset: number): string {
    let start = offset;
    while (this.text[start - 1] === Char.Space || this.text[start - 1] === Char.Tab) start--;
    const isFirst =
      (start === 0 && this.startsLine) ||
      this.text[start - 1] === Char.LineFeed ||
      this.text[start - 1] === Char.Return;
    return (isFirst ? '' : '.') + this.text.toString('latin1', start, offset);
  }

  private put(start: number, end: number, text: string): void {
    this.splices.push({ start, end, parts: [Buffer.from(text)] });
  }
}
