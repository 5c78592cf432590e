// Takes an input through its stages: surroundings, pasted form, compression and frames.
import { type ByteSource, sourceOf } from '../base/byte-source.ts';
import { within } from '../base/error.ts';
import type { MessageType } from '../schema/message-type.ts';
import type { Compression } from './frames/compression.ts';
import { detectLayout, type Framing, type FramingChoice, readRecords } from './frames/read.ts';
import { chooseReading, type Judge, mayBePasted, readAs } from './pasted/choose.ts';
import { judgeFor } from './pasted/judge.ts';
import { readWholeOrLines } from './pasted/lines.ts';
import type { ByteForm, FormChoice } from './pasted/reading.ts';
import { type Batches, named, recordsOf } from './records.ts';
import type { Input, Notify } from './source.ts';

/** Text that describes a message, instead of spelling out its bytes. */
export type TextFormat = 'text' | 'json';

/** What messages came in, so that an answer can be given in kind. */
export interface Envelope {
  /** `python` is a bytes literal. A stream with no framing has a message on each line, or under each heading. */
  readonly form: ByteForm | 'python' | TextFormat;
  readonly compression?: Compression | undefined;
  readonly framing: Framing;
}

export interface ContentOptions {
  readonly from?: FormChoice | TextFormat | undefined;
  readonly framing?: FramingChoice | undefined;
  readonly type?: MessageType | undefined;
  /** Whether bytes are what is wanted. It settles how an ambiguous paste is read. */
  readonly fits?: ((bytes: Buffer) => boolean) | undefined;
  /** Claims bytes by their first 8 or more, as `.npy` is claimed. They then come whole, as one record. */
  readonly isWhole?: ((head: Buffer) => boolean) | undefined;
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

export interface TextContent {
  readonly kind: 'text';
  readonly format: TextFormat;
  /** UTF-8, with no byte-order mark. */
  readonly source: ByteSource;
}

/** Works out whether `input` holds the bytes of messages or text that describes them. */
export function openContent(input: Input, options: ContentOptions): ByteContent | TextContent {
  const { from = 'auto', framing = 'auto', type, fits, isWhole, notify } = options;
  const { name } = input;
  if (from === 'text' || from === 'json') return { kind: 'text', format: from, source: input };
  if (from === 'binary' || (from === 'auto' && !mayBePasted(input))) return framed(name, input, 'binary', options);

  const text = input.readAll();
  const judge: Judge = {
    ...judgeFor(framing, fits && ((bytes) => isWhole?.(bytes) || fits(bytes))),
    isSingular: (number) => type?.fields.find((field) => field.number === number)?.repeated === false,
  };
  const read = (value: Buffer, isLine: boolean) =>
    from === 'auto' ? chooseReading(value, judge, isLine || input.isString === true) : readAs(value, from, judge);
  const reading = within(name, () => (framing === 'auto' ? readWholeOrLines(text, read, judge) : read(text, false)));
  if (typeof reading === 'string') return { kind: 'text', format: reading, source: sourceOf(text) };
  if (from === 'auto' && reading.form !== 'binary') notify?.(`read ${name} as ${reading.title}`);
  if (reading.parts.length === 1) return framed(name, sourceOf(reading.parts[0]!), reading.form, options);
  const batches = recordsOf({ name, isStream: true }, [reading.parts]);
  return { kind: 'bytes', envelope: { form: reading.form, framing: 'none' }, isStream: true, batches };
}

function framed(name: string, source: ByteSource, form: Envelope['form'], options: ContentOptions): ByteContent {
  const { framing = 'auto', isWhole, notify } = options;
  const layout = isWhole?.(source.peek(8)) ? ({ framing: 'none' } as const) : detectLayout(source, framing);
  const onTrailers = (text: string) => notify?.(`gRPC trailers: ${text.trim().split(/\r?\n/).join(', ')}`);
  const batches = named(name, readRecords(source, layout, onTrailers, name));
  return { kind: 'bytes', envelope: { form, ...layout }, isStream: layout.framing !== 'none', batches };
}
