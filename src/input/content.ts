// Takes an input through its stages: surroundings and pasted form if it is text, then compression and frames.
import { type ByteSource, sourceOf } from '../base/bytes.ts';
import { TfwireError, within } from '../base/error.ts';
import type { Compression } from './frames/compression.ts';
import { detectFraming, type FramedBytes, type Framing, readFrames } from './frames/read.ts';
import { refuseKnownFile } from './known-files.ts';
import { type Expectation, expecting, type Wanted } from './pasted/expectation.ts';
import type { ByteForm, FormChoice, Spelling } from './pasted/reading.ts';
import { isNamedForRecords } from './paths.ts';
import { isText } from './plain.ts';
import { type Batches, type MessageRecord, named, numbering } from './records.ts';
import type { Input, Notify } from './source.ts';
import type { Described } from './text/read.ts';
import type { TextFormat } from './text/syntax.ts';

/** What messages came in, so that an answer can be given in kind. */
export interface Envelope {
  /** `python` is a bytes literal. A stream with no framing has a message on each line, or under each heading. */
  readonly form: ByteForm | 'python' | TextFormat;
  compression?: Compression | undefined;
  readonly framing: Framing;
  /** Whether anything but the messages was left out. gRPC trailers count, once they have been read. */
  hasSurroundings: boolean;
}

export interface ContentOptions extends Wanted {
  readonly from?: FormChoice | TextFormat | undefined;
  readonly notify?: Notify | undefined;
  /** If given, a damaged TFRecord is reported here and passed over. */
  readonly onDamage?: Notify | undefined;
}

export interface ByteContent {
  readonly kind: 'bytes';
  readonly envelope: Envelope;
  readonly isStream: boolean;
  /** Their errors name the input. */
  readonly batches: Batches;
}

export interface TextContent extends Described {
  readonly kind: 'text';
}

const BINARY: Spelling = { form: 'binary', title: 'binary' };

/** Works out whether `input` holds the bytes of messages or text that describes them. */
export async function openContent(input: Input, options: ContentOptions): Promise<ByteContent | TextContent> {
  const { from = 'auto', framing = 'auto', raw, notify } = options;
  const { name } = input;
  const expectation = expecting(options);
  if (input.peek(1).length === 0) {
    notify?.(`${name} is empty`);
    const isRecords = framing === 'auto' && isNamedForRecords(name);
    return framed(name, input, BINARY, expectation, isRecords ? { ...options, framing: 'tfrecord' } : options);
  }
  if (from === 'binary' || (from === 'auto' && !isText(input)))
    return framed(name, input, BINARY, expectation, options);

  const { readDescribed, readText } = await import('./text/read.ts');
  if (from === 'text' || from === 'json') return { kind: 'text', ...readDescribed(input, expectation, from) };
  within(name, () => refuseKnownFile(input, expectation));
  const asked = from === 'auto' ? undefined : from;
  const maySplit = framing === 'auto' && !raw;
  const found = await readText(input, expectation, { asked, maySplit }).catch((error: unknown) => {
    throw error instanceof TfwireError ? error.at(name) : error;
  });
  if (!found) return framed(name, input, BINARY, expectation, options);
  if ('format' in found) return { kind: 'text', ...found };

  const isOneValue = 'parts' in found && found.parts.length === 1;
  if (isOneValue && found.parts[0]!.length === 0) notify?.(`${name} is empty`);
  else if (!asked || found.isJoined || found.slot) notify?.(`read ${name} as ${found.title}`);
  if (isOneValue) return framed(name, sourceOf(found.parts[0]!), found, expectation, options);
  const envelope = envelopeOf(found, 'none');
  const batches = named(name, valueRecords(name, 'parts' in found ? [found.parts] : found.batches, envelope, options));
  return { kind: 'bytes', envelope, isStream: true, batches };
}

function framed(
  name: string,
  source: ByteSource,
  spelling: Spelling,
  expectation: Expectation,
  options: ContentOptions,
): ByteContent {
  const { framing: choice = 'auto', isWhole, raw, onDamage } = options;
  // Only a byte that no frame opens with is worth the wait for eight.
  const isClaimed = raw || (source.peek(1)[0] !== 0 && isWhole?.(source.peek(8)));
  const bytes = isClaimed
    ? { source, framing: 'none' as const }
    : detectFraming(source, choice, onDamage !== undefined);
  const { framing, compression } = bytes;
  if (!isClaimed && framing === 'none' && !compression) within(name, () => refuseKnownFile(source, expectation));
  const envelope = envelopeOf(spelling, framing, compression);
  const isHttp2 = bytes.source !== source;
  if (isHttp2 && bytes.source.peek(1).length === 0) {
    throw new TfwireError('input', `${name}: these are HTTP/2 frames, and none of them carries data`);
  }
  envelope.hasSurroundings ||= isHttp2;
  const batches = named(name, framesOf(name, bytes, envelope, options));
  return { kind: 'bytes', envelope, isStream: framing !== 'none', batches };
}

function framesOf(name: string, bytes: FramedBytes, envelope: Envelope, { notify, onDamage }: ContentOptions): Batches {
  return readFrames(bytes, name, {
    onTrailers(text) {
      envelope.hasSurroundings = true;
      notify?.(`gRPC trailers: ${text.trim().split(/\r?\n/).join(', ')}`);
    },
    onDamage: onDamage && ((report) => onDamage(`${name}: ${report}`)),
  });
}

/** The messages of several pasted values. If the first is in frames or compressed, each is taken out of those. */
async function* valueRecords(
  name: string,
  batches: Iterable<readonly Buffer[]>,
  envelope: Envelope,
  options: ContentOptions,
): AsyncGenerator<MessageRecord[]> {
  const number = numbering({ name, isStream: true });
  const detect = (value: Buffer) => detectFraming(sourceOf(value), options.framing ?? 'auto');
  const isBare = ({ framing, compression }: FramedBytes) => framing === 'none' && !compression;
  let areBare: boolean | undefined;
  for (const values of batches) {
    if (values.length === 0) continue;
    areBare ??= isBare(detect(values[0]!));
    envelope.hasSurroundings ||= !areBare;
    if (areBare) {
      yield number(values);
      continue;
    }
    for (const value of values) {
      for await (const records of framesOf(name, detect(value), envelope, options))
        yield number(records.map(({ bytes }) => bytes));
    }
  }
}

function envelopeOf({ form, isPython, slot }: Spelling, framing: Framing, compression?: Compression): Envelope {
  const hasSurroundings = slot !== undefined;
  return { form: form === 'escaped' && isPython ? 'python' : form, compression, framing, hasSurroundings };
}
