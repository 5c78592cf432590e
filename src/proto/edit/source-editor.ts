// Edits text format and JSON as text. Each change is made in wire bytes, and then carried into the text.
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { JsonScanner } from '../encode/json-scanner.ts';
import { LineCounter, MessageText } from '../encode/message-text.ts';
import { createParser } from '../encode/parse-message.ts';
import { Char } from '../encode/scanner.ts';
import type { SourceFormat } from '../encode/source-format.ts';
import { cutWhole } from '../encode/split-source.ts';
import { TextScanner } from '../encode/text-scanner.ts';
import { formatMessage } from '../print/printer.ts';
import type { Editor } from './changes.ts';
import { JsonPatch } from './json-patch.ts';
import { TextPatch } from './text-patch.ts';
import { Splicer } from './wire-fields.ts';

/** `text` is UTF-8, and may hold a stream. Only the values that change are written anew. */
export function editSource(
  type: MessageType,
  format: SourceFormat,
  text: Buffer,
  editor: Editor,
  schema: Schema,
): Uint8Array {
  const parse = createParser(type, format, { schema, isPartial: true });
  const newline = text[text.indexOf(Char.LineFeed) - 1] === Char.Return ? '\r\n' : '\n';
  const print = (bytes: Uint8Array) => formatMessage(type, bytes, { format, schema });
  const [textScanner, jsonScanner] = [new TextScanner(), new JsonScanner()];
  const patchOf = (source: MessageText) =>
    format === 'json'
      ? new JsonPatch(jsonScanner, source, schema, newline)
      : new TextPatch(textScanner, source, schema, newline);
  const splicer = new Splicer(text);

  for (const message of cutWhole(text, format)) {
    const { bytes, end } = message;
    const start = afterLineEnd(message);
    let reread = parse(message);
    let edited: MessageText | undefined;
    const following = bytes[end]!;
    bytes[end] = Char.End;
    const after = editor.apply(reread, (changed) => {
      const patched = patchOf(edited ?? marked(bytes.subarray(start, end + 1))).apply({
        type,
        before: reread,
        after: changed,
      });
      edited = marked(patched);
      reread = parse(edited);
    });
    bytes[end] = following;
    if (!edited) continue;
    // Text that gives a known field by its number does not line up with its bytes, and is printed afresh.
    const isFaithful = Buffer.compare(reread, after) === 0 || print(reread) === print(after);
    const contents = isFaithful ? edited.bytes.subarray(0, edited.end) : Buffer.from(print(after) + newline);
    if (end - start === text.length) return contents;
    const endsHeading = format === 'text' && start === end && start > 0 && text[start - 1]! >= Char.Space;
    splicer.add({ start, end, parts: endsHeading ? [Buffer.from(newline), contents] : [contents] });
  }
  return splicer.finish() ?? text;
}

/** A message of a stream starts with the line end of its heading, or of the message before it. */
function afterLineEnd({ bytes, start, end }: MessageText): number {
  let at = start;
  for (const byte of [Char.Return, Char.LineFeed]) if (start > 0 && at < end && bytes[at] === byte) at++;
  return at;
}

/** Text whose last byte is `Char.End`. */
function marked(bytes: Buffer): MessageText {
  return new MessageText(bytes, 0, bytes.length - 1, new LineCounter());
}
