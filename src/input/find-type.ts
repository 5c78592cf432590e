// Finds the type of messages that came with none.
import { TfwireError, within } from '../base/error.ts';
import { checkMessage, fitsType } from '../proto/binary/check.ts';
import { FIT_SAMPLE_BYTES, rankTypes } from '../proto/binary/fit.ts';
import type { Schema } from '../schema/lookup.ts';
import { type MessageType, UNTYPED } from '../schema/message-type.ts';
import { allTypes } from '../schema/type-source.ts';
import type { ByteContent } from './content.ts';
import { typesSuggestedBy } from './paths.ts';
import { type Batches, type MessageRecord, placeOf } from './records.ts';
import type { Notify } from './source.ts';

export interface TypeOptions {
  /** Without it, the one type that fits best is used, and `notify` is told which. */
  readonly type?: MessageType | undefined;
  readonly schema?: Schema | undefined;
  /**
   * With no `type`, a tie or no fit is a usage error if one is `required`, the default, and gives `UNTYPED` if it is
   * `optional`. With `never`, bytes are `UNTYPED` unjudged. Text format and JSON always need a type.
   */
  readonly findType?: 'required' | 'optional' | 'never' | undefined;
  /** With no `type`, the first of these that fits is taken in silence. So is the very first if no other type fits best. */
  readonly prefer?: readonly MessageType[] | undefined;
}

export interface TypeSearch extends TypeOptions {
  readonly schema: Schema;
  /** The input's name, which may be a file name that tells the type. */
  readonly name: string;
  /** The type that earlier inputs were found to have. */
  readonly expected: MessageType | undefined;
  readonly notify?: Notify | undefined;
}

/** What TensorFlow writes to TFRecord files. In such a file, these win a tie in this order. */
const RECORD_TYPES = ['Event', 'Example', 'SequenceExample', 'TensorProto'].map((name) => `tensorflow.${name}`);
const MAX_SAMPLE_RECORDS = 64;
const MAX_NAMED_TYPES = 8;

/** Judges the opening records as a whole, and gives them back with the rest. */
export async function chooseType(
  content: ByteContent,
  search: TypeSearch,
): Promise<{ type: MessageType; batches: Batches }> {
  const rest = (async function* () {
    yield* content.batches;
  })();
  const held: (readonly MessageRecord[])[] = [];
  const sample: MessageRecord[] = [];
  let sampleBytes = 0;
  let failure: unknown;
  let best: MessageType[] = [];
  // A live stream is waited for only while the records so far leave the type open.
  while (best.length !== 1 && sample.length < MAX_SAMPLE_RECORDS && sampleBytes < FIT_SAMPLE_BYTES) {
    const next = await rest.next().catch((error: unknown) => {
      failure = error;
    });
    if (!next || next.done) break;
    held.push(next.value);
    for (const record of next.value) {
      if (sample.length === MAX_SAMPLE_RECORDS || sampleBytes >= FIT_SAMPLE_BYTES) break;
      if (record.bytes.length > 0) sample.push(record);
      sampleBytes += record.bytes.length;
    }
    if (sample.length > 0) best = bestFor(sample, content.envelope.framing === 'tfrecord', search);
  }
  if (failure && best.length !== 1) throw failure;
  if (sample.length === 0) best = likelyTypes(search).slice(0, 1);
  if (sample.length === 0 && best.length === 0 && search.findType !== 'optional') {
    throw new TfwireError('usage', `${search.name} holds no field to tell its type by`, { hint: 'give TYPE first' });
  }
  if (best.length === 0 && sample[0] && search.findType !== 'optional' && !search.prefer) refuseDamage(sample[0]);

  async function* batches(): AsyncGenerator<readonly MessageRecord[]> {
    yield* held.splice(0);
    if (failure) throw failure;
    yield* rest;
  }
  const isUntyped = best.length !== 1 && search.findType === 'optional';
  return { type: isUntyped ? UNTYPED : settleType(best, search), batches: batches() };
}

/** The types to try before all others: that of earlier inputs, those of the file's name, and the caller's. */
export function likelyTypes({ name, schema, expected, prefer = [] }: TypeSearch): MessageType[] {
  const named = typesSuggestedBy(name).flatMap((fullName) => schema.exactType(fullName) ?? []);
  return [...(expected ? [expected] : []), ...named, ...prefer];
}

/** The one type in `best`, which is announced. Anything else is a usage error. */
export function settleType(best: readonly MessageType[], search: TypeSearch): MessageType {
  const { name, expected, prefer = [], notify } = search;
  const type = best.length === 1 ? best[0]! : (expected ?? prefer[0]);
  if (!type) throw unsettled(name, best);
  if (expected && type !== expected) {
    throw new TfwireError('usage', `${name} holds ${type.name}, but the files before it hold ${expected.name}`, {
      hint: 'give files of one type at a time',
    });
  }
  if (!expected && !prefer.includes(type)) notify?.(`read ${name} as ${type.name}`);
  return type;
}

function bestFor(sample: readonly MessageRecord[], isTfRecord: boolean, search: TypeSearch): MessageType[] {
  const likely = likelyTypes(search);
  const fitting = likely.find((type) => sample.every(({ bytes }) => fitsType(type, bytes)));
  if (fitting) return [fitting];

  const messages = sample.map(({ bytes }) => bytes);
  const fits = rankTypes(allTypes(search.schema), messages).filter(({ rank }) => rank === 1);
  const tied = fits.filter((fit) => 4 * fit.unknownFields <= fit.fields).map(({ type }) => type);
  const favoured = [...likely.map(({ name }) => name), ...(isTfRecord ? RECORD_TYPES : [])];
  const winner = favoured.flatMap((name) => tied.filter((type) => type.name === name))[0];
  return winner ? [winner] : tied;
}

function refuseDamage(record: MessageRecord): void {
  within(placeOf(record), () => checkMessage(UNTYPED, record.bytes));
}

function unsettled(name: string, tied: readonly MessageType[]): TfwireError {
  if (tied.length === 0) {
    return new TfwireError('usage', `no known type fits ${name}`, {
      hint: 'give TYPE first, with --schema if it is your own; `tfwire inspect` shows the fields by number',
    });
  }
  const names = tied.slice(0, MAX_NAMED_TYPES).map((type) => type.name);
  if (tied.length > names.length) names.push(`and ${tied.length - names.length} more`);
  return new TfwireError('usage', `${name} fits ${tied.length} types equally well`, {
    hint: `give one of these as TYPE:\n${names.join('\n')}`,
  });
}
