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

/** A doubt outweighs the field it is about, so a type gains nothing by reading a field badly. */
const DOUBT_WEIGHT = 3;

/** The types that can read `bytes`, best first. Input that is only cut short is judged on what there is. */
export function rankTypes(types: readonly MessageType[], bytes: Uint8Array): Fit[] {
  const sample = bytes.subarray(0, FIT_SAMPLE_BYTES);
  const scored = types.flatMap((type) => {
    // The simulator's own messages are never what a log or a capture of TensorFlow holds.
    if (type.name.startsWith('tfwire.')) return [];
    const validation = new Validation(type, sample);
    const { damage, fields, unknownFields } = validation;
    if ((damage && !isCut(damage, sample)) || fields <= unknownFields) return [];
    const judge = new Judge();
    walk(validation, judge);
    const oddities = judge.oddities + validation.irregularMessages;
    const score = judge.evidence - DOUBT_WEIGHT * (unknownFields + oddities);
    return [{ type, fields, unknownFields, oddities, score, familiarity: familiarityOf(type) }];
  });
  scored.sort((a, b) => b.score - a.score || a.familiarity - b.familiarity || (a.type.name < b.type.name ? -1 : 1));
  return scored.map(({ type, score, fields, unknownFields, oddities }) => {
    return { type, rank: 1 + scored.findIndex((other) => other.score === score), fields, unknownFields, oddities };
  });
}

/** Lower for a type that is more likely to be meant: the user's own, then the common ones, then TensorFlow's others. */
function familiarityOf({ name: fullName }: MessageType): number {
  if (!fullName.startsWith('tensorflow.')) return fullName.startsWith('google.') ? COMMON.length + 1 : -1;
  const name = fullName.slice(fullName.lastIndexOf('.') + 1);
  return COMMON.includes(name) ? COMMON.indexOf(name) : COMMON.length;
}

/** Weighs what a type makes of the bytes. Any bytes pass for a bytes field, so structure and readable text count more. */
class Judge implements Visitor {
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
