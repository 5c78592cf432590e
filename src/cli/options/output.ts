import { type Command, Option } from 'commander';
import { bufferView } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { FRAME_FORMATS, FRAMINGS, type FramingChoice } from '../../input/frames/read.ts';
import { OUTPUT_FORMS, type OutputForm, spellerFor } from '../../input/pasted/spell.ts';
import { withOutput } from '../io/output.ts';

/** Small pieces are joined up to this size, and large ones spelt out this much at a time. */
const BLOCK_BYTES = 2 ** 20;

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

/** Writes each batch as it comes: `writeMessages(options, [[bytes]])` for one message. Several need a framing. */
export function writeMessages(options: OutputOptions, batches: Iterable<readonly Uint8Array[]>): Promise<void> {
  const { to = 'binary', framing = 'none', output: path } = options;
  const binaryHint = to === 'binary' ? 'add --to hex or --to base64, write a file with -o, or pipe it on' : undefined;
  return withOutput({ path, binaryHint }, (output) => {
    const speller = spellerFor(to);
    const write = (pieces: readonly Uint8Array[]) => {
      for (const block of inBlocks(pieces)) output.write(speller.spell(block));
    };
    if (framing === 'none' || framing === 'auto') write(atMostOne(batches));
    else for (const batch of batches) write(batch.flatMap((message) => FRAME_FORMATS[framing].frame(message)));
    output.write(speller.finish());
  });
}

/** Bare messages written end to end would read back as one merged message. */
function atMostOne(batches: Iterable<readonly Uint8Array[]>): Uint8Array[] {
  const messages: Uint8Array[] = [];
  for (const batch of batches) {
    if (messages.push(...batch.slice(0, 2)) < 2) continue;
    throw new TfwireError('usage', 'the input holds several messages, which need a framing to stay apart', {
      hint: 'add --framing tfrecord (as in event files), --framing grpc or --framing delimited',
    });
  }
  return messages;
}

function* inBlocks(pieces: readonly Uint8Array[]): Generator<Buffer> {
  let small: Uint8Array[] = [];
  let smallBytes = 0;
  for (const piece of pieces) {
    if (smallBytes > 0 && smallBytes + piece.length > BLOCK_BYTES) {
      yield Buffer.concat(small, smallBytes);
      [small, smallBytes] = [[], 0];
    }
    if (piece.length <= BLOCK_BYTES) {
      small.push(piece);
      smallBytes += piece.length;
      continue;
    }
    const large = bufferView(piece);
    for (let at = 0; at < large.length; at += BLOCK_BYTES) yield large.subarray(at, at + BLOCK_BYTES);
  }
  if (smallBytes > 0) yield Buffer.concat(small, smallBytes);
}
