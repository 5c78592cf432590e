// Writes edited messages back into what they came in: frames, then compression, then a spelling of the bytes.
import type { Sink } from '../../../base/sink.ts';
import { compressing } from '../../../input/frames/compression.ts';
import { FRAME_FORMATS } from '../../../input/frames/read.ts';
import { atRecord, type Envelope, type MessageRecord } from '../../../input/messages.ts';
import { createPrinter, type PrintOptions } from '../../../proto/print/printer.ts';
import type { MessageType } from '../../../schema/message-type.ts';
import { spellingTo } from '../../options/output.ts';

type Batches = AsyncIterable<readonly MessageRecord[]>;
type Chunks = AsyncIterable<Uint8Array>;

/** Records as bytes in `envelope`. A stream with no framing has a message on each line. */
export async function writeBytes(output: Sink, envelope: Envelope, batches: Batches): Promise<void> {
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
export async function* printed(type: MessageType, options: PrintOptions, isStream: boolean, batches: Batches): Chunks {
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

export async function* once(bytes: Uint8Array): Chunks {
  yield bytes;
}

/** Text format and JSON are written as they are, and any other bytes spelt as one value. */
export async function writeChunks(output: Sink, { form, compression }: Envelope, chunks: Chunks): Promise<void> {
  const value = spellingTo(output, form === 'text' || form === 'json' ? 'binary' : form);
  for await (const chunk of compression ? compressing(chunks, compression) : chunks) {
    value.write([chunk]);
    value.flush();
  }
  value.finish();
}
