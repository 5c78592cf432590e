import type { Cursor } from '../../base/cursor.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { isCut } from './damage.ts';
import { looksLikeText } from './utf8.ts';
import { Validation } from './validation.ts';
import { type Body, type Visitor, walk, ZERO } from './walker.ts';

/** Types are judged on this much of the input, which keeps trying hundreds of them quick. */
export const FIT_SAMPLE_BYTES = 256 * 1024;

export interface Fit {
  readonly type: MessageType;
  /** 1 for the best. Types that the bytes cannot tell apart share a rank. */
  readonly rank: number;
  /** Fields that the type has a name for, at any depth. */
  readonly fields: number;
  readonly unknownFields: number;
  /** Things that the type allows but a real writer would hardly produce. */
  readonly oddities: number;
}

/** Within a tie, the messages that people most often have in hand are listed first. */
const COMMON = [
  'WorkerHeartbeatRequest',
  'WorkerHeartbeatResponse',
  'Operation',
  'RemoteTensorHandle',
  'CreateWorkerSessionRequest',
  'TensorProto',
  'Event',
  'Example',
  'EnqueueRequest',
  'EnqueueResponse',
  'GraphDef',
  'NodeDef',
  'SavedModel',
  'MetaGraphDef',
  'ConfigProto',
  'TensorShapeProto',
];

/** An unknown field or an odd value costs a type more than a known field earns, so reading a field badly gains nothing. */
const DOUBT_WEIGHT = 3;

/** The simulator's own messages and gRPC's are never what a file or a log of TensorFlow's holds. */
const NEVER_GUESSED = /^(?:tfwire|grpc)\./;

/**
 * The types that can read one message, or all of several taken as a whole, best first. Input that is only cut short is
 * judged on what there is.
 */
export function rankTypes(types: readonly MessageType[], messages: Uint8Array | readonly Uint8Array[]): Fit[] {
  let room = FIT_SAMPLE_BYTES;
  const samples = (messages instanceof Uint8Array ? [messages] : messages).flatMap((bytes) => {
    const sample = bytes.subarray(0, room);
    room -= sample.length;
    return sample.length > 0 ? [sample] : [];
  });
  const scored = types.flatMap((type) => (NEVER_GUESSED.test(type.name) ? [] : (scoreType(type, samples) ?? [])));
  scored.sort((a, b) => b.score - a.score || a.familiarity - b.familiarity || (a.type.name < b.type.name ? -1 : 1));
  return scored.map(({ type, score, fields, unknownFields, oddities }) => {
    return { type, rank: 1 + scored.findIndex((other) => other.score === score), fields, unknownFields, oddities };
  });
}

function scoreType(type: MessageType, samples: readonly Uint8Array[]) {
  const scorer = new Scorer();
  let fields = 0;
  let unknownFields = 0;
  for (const sample of samples) {
    const validation = new Validation(type, sample);
    if (validation.damage && !isCut(validation.damage, sample)) return undefined;
    fields += validation.fields;
    unknownFields += validation.unknownFields;
    if (fields <= unknownFields) return undefined;
    walk(validation, scorer);
    scorer.oddities += validation.redundantValues;
  }
  if (fields === 0) return undefined;
  const { evidence, oddities } = scorer;
  // Of two types that read the bytes equally well, a core one wins over one that is only related to TensorFlow's.
  const score = evidence - DOUBT_WEIGHT * (unknownFields + oddities) - (type.isRelated ? 0.5 : 0);
  return { type, fields, unknownFields, oddities, score, familiarity: familiarityOf(type) };
}

/** Lower for a type that is more likely to be meant: the user's own, then the common ones, then TensorFlow's others. */
function familiarityOf({ name: fullName }: MessageType): number {
  if (!fullName.startsWith('tensorflow.')) return fullName.startsWith('google.') ? COMMON.length + 1 : -1;
  const name = fullName.slice(fullName.lastIndexOf('.') + 1);
  return COMMON.includes(name) ? COMMON.indexOf(name) : COMMON.length;
}

/** Weighs what a type makes of the bytes. Any bytes pass for a bytes field, so structure and readable text count more. */
class Scorer implements Visitor {
  evidence = 0;
  oddities = 0;
  private last: Field | undefined;

  enter(_field: Field, { offset }: Body): boolean {
    // The absent key or value of a map entry is visited too, but shows nothing.
    if (offset >= 0) this.evidence++;
    this.last = undefined;
    return true;
  }

  leave(): void {
    this.last = undefined;
  }

  scalar(field: Field, value: Cursor): void {
    if (value === ZERO) return;
    // A list of numbers counts once: nearly any bytes can be read as a long one.
    if (field !== this.last || field.kind >= Kind.String) this.evidence++;
    this.last = field;
    if (field.kind === Kind.String ? !looksLikeText(value) : isOdd(field, value)) this.oddities++;
    else if (field.kind === Kind.String && value.end > value.start) this.evidence++;
  }

  absent(): void {}

  unknown(): void {}
}

function isOdd({ kind, enumNames }: Field, value: Cursor): boolean {
  if (enumNames && !enumNames.has(value.low)) return true;
  if (kind === Kind.Bool) return value.high !== 0 || value.low >>> 0 > 1;
  if (kind === Kind.Float || kind === Kind.Double) {
    const size = Math.abs(kind === Kind.Float ? value.float() : value.double());
    return size !== 0 && size < (kind === Kind.Float ? 1e-38 : 1e-200);
  }
  // A 32-bit field with bits set above its width.
  return kind < Kind.Int64 && value.high !== 0 && value.high !== value.low >> 31;
}
