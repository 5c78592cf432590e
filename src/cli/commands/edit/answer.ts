// Writes edited messages back into what they came in: frames, then compression, then a spelling of the bytes.

import type { Sink } from '../../../base/bytes.ts';
import { bufferView } from '../../../base/bytes.ts';
import { TfwireError, within } from '../../../base/error.ts';
import { compressing } from '../../../input/frames/compression.ts';
import { FRAME_FORMATS } from '../../../input/frames/read.ts';
import {
  atRecord,
  checkRecord,
  type Envelope,
  type MessageInput,
  type MessageRecord,
  placeOf,
} from '../../../input/messages.ts';
import type { Editor } from '../../../proto/edit/changes.ts';
import { editSource } from '../../../proto/edit/source-editor.ts';
import { createPrinter, type PrintOptions } from '../../../proto/print/printer.ts';
import type { Schema } from '../../../schema/lookup.ts';
import type { MessageType } from '../../../schema/message-type.ts';
import { reportUnused } from '../../options/changes.ts';
import { spellingTo } from '../../options/output.ts';

type Batches = AsyncIterable<readonly MessageRecord[]>;
type Chunks = AsyncIterable<Uint8Array>;

interface EditRun {
  readonly input: MessageInput;
  readonly editor: Editor;
  /** What the answer is to come in. */
  readonly envelope: Envelope;
  readonly schema: Schema;
  /** Adds the line end that text from an argument lacks. */
  readonly endsLine: boolean;
}

export function writeEdited(output: Sink, { input, editor, envelope, schema, endsLine }: EditRun): Promise<void> {
  const { type, isStream } = input;
  const { form } = envelope;
  if (form !== 'text' && form !== 'json') return writeBytes(output, envelope, edited(input, editor, schema));
  const original = form === input.envelope.form ? input.readText?.() : undefined;
  if (original) {
    const text = within(input.name, () => editSource(type, form, original, editor, schema));
    reportUnused(editor);
    return writeChunks(
      output,
      envelope,
      once(endsLine && text.at(-1) !== 0x0a ? Buffer.concat([text, Buffer.from('\n')]) : text),
    );
  }
  return writeChunks(
    output,
    envelope,
    printed(type, { format: form, schema }, isStream, edited(input, editor, schema)),
  );
}

async function* edited(input: MessageInput, editor: Editor, schema: Schema): AsyncGenerator<MessageRecord[]> {
  for await (const batch of input.batches) {
    const records = batch.map((record) => {
      checkRecord(input.type, record, schema);
      try {
        return { ...record, bytes: bufferView(editor.apply(record.bytes)) };
      } catch (error) {
        throw error instanceof TfwireError && input.isStream ? error.at(placeOf(record)) : error;
      }
    });
    if (!input.isStream) reportUnused(editor);
    yield records;
  }
  if (input.isStream) reportUnused(editor);
}

/** Records as bytes in `envelope`. A stream with no framing has a message on each line. */
async function writeBytes(output: Sink, envelope: Envelope, batches: Batches): Promise<void> {
  const { framing } = envelope;
  if (framing !== 'none') return writeChunks(output, envelope, framed(batches, framing));
  for await (const batch of batches) for (const { bytes } of batch) await writeChunks(output, envelope, once(bytes));
}

async function* framed(batches: Batches, framing: keyof typeof FRAME_FORMATS): Chunks {
  const { frame } = FRAME_FORMATS[framing];
  for await (const batch of batches) {
    const parts: Uint8Array[] = [];
    for (const { bytes, frameCompression } of batch) parts.push(...frame(bytes, frameCompression));
    yield Buffer.concat(parts);
  }
}

/** Records as text format or JSON. */
async function* printed(type: MessageType, options: PrintOptions, isStream: boolean, batches: Batches): Chunks {
  const chunks: Buffer[] = [];
  const printer = createPrinter(type, options, { write: (data) => chunks.push(Buffer.from(data)) });
  for await (const batch of batches) {
    for (const record of batch) {
      if (isStream && options.format === 'text') printer.heading(record.number);
      try {
        printer.print(record.bytes);
      } catch (error) {
        throw atRecord(error, record);
      }
    }
    printer.flush();
    yield* chunks.splice(0);
  }
}

async function* once(bytes: Uint8Array): Chunks {
  yield bytes;
}

/** Text format and JSON are written as they are, and any other bytes spelt as one value. */
async function writeChunks(output: Sink, { form, compression }: Envelope, chunks: Chunks): Promise<void> {
  const value = spellingTo(output, form === 'text' || form === 'json' ? 'binary' : form);
  for await (const chunk of compression ? compressing(chunks, compression) : chunks) {
    value.write([chunk]);
    value.flush();
  }
  value.finish();
}
