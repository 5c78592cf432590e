import { type Command, Option } from 'commander';
import type { Sink } from '../../base/bytes.ts';
import { bufferView } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { FRAME_FORMATS, FRAMINGS, type FramingChoice } from '../../input/frames/read.ts';
import { OUTPUT_FORMS, type OutputForm, spellerFor } from '../../input/pasted/spell.ts';
import { WireWriter } from '../../proto/encode/writer.ts';
import { withOutput } from '../io/output.ts';

/** Small parts are joined up to this size, and large ones spelt out this much at a time. */
const BLOCK_BYTES = 2 ** 20;

type Batches = Iterable<readonly Uint8Array[]> | AsyncIterable<readonly Uint8Array[]>;

export interface OutputOptions {
  to?: OutputForm | undefined;
  framing?: FramingChoice | undefined;
  output?: string | undefined;
}

/** Adds `--to`, `--framing` and `-o`. */
export function addOutputOptions<C extends Command>(command: C): C {
  return command
    .addOption(new Option('--to <form>', 'how to write the bytes').choices(OUTPUT_FORMS).default('binary'))
    .addOption(new Option('--framing <framing>', 'how to frame each message (default: none)').choices(FRAMINGS))
    .option('-o, --output <path>', 'write to this file, whole or not at all');
}

export const BINARY_HINT = 'add --to hex or --to base64, write a file with -o, or pipe it on';

/** Writes each batch as it comes: `writeMessages(options, [[bytes]])` for one message. Several need a framing. */
export function writeMessages(options: OutputOptions, batches: Batches): Promise<void> {
  const { to = 'binary', framing = 'none', output: path } = options;
  return withOutput({ path, binaryHint: to === 'binary' ? BINARY_HINT : undefined }, async (output) => {
    const value = spellingTo(output, to);
    if (framing === 'none' || framing === 'auto') value.write(await atMostOne(batches));
    else {
      for await (const batch of batches) {
        for (const message of batch) value.write(FRAME_FORMATS[framing].frame(message));
        value.flush();
      }
    }
    value.finish();
  });
}

/** Writes bytes, given in any number of parts, as one value in `form`. */
export function spellingTo(sink: Sink, form: OutputForm) {
  const speller = spellerFor(form);
  const block = new WireWriter();
  const flush = () => {
    if (block.pos > 0) sink.write(speller.spell(block.written()));
    block.pos = 0;
  };
  return {
    write(parts: readonly Uint8Array[]): void {
      for (const part of parts) {
        if (block.pos + part.length > BLOCK_BYTES) flush();
        if (part.length <= BLOCK_BYTES) block.raw(part);
        else
          for (let at = 0; at < part.length; at += BLOCK_BYTES)
            sink.write(speller.spell(bufferView(part, at, Math.min(part.length, at + BLOCK_BYTES))));
      }
    },
    flush,
    finish(): void {
      flush();
      sink.write(speller.finish());
    },
  };
}

/** Bare messages written end to end would read back as one merged message. */
async function atMostOne(batches: Batches): Promise<Uint8Array[]> {
  const messages: Uint8Array[] = [];
  for await (const batch of batches) {
    if (messages.push(...batch.slice(0, 2)) < 2) continue;
    throw new TfwireError('usage', 'the input holds several messages, which need a framing to stay apart', {
      hint: 'add --framing tfrecord (as in event files), --framing grpc or --framing delimited',
    });
  }
  return messages;
}
