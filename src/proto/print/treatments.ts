// How `pretty` treats each field, worked out when it is first seen.
import type { Field } from '../../schema/message-type.ts';
import { TENSOR } from '../binary/embedded.ts';
import { HEARTBEAT_RESPONSE, type InnerTypes, type ValueListener } from './inner-types.ts';
import { type Note, noteFor } from './notes.ts';
import { STRING_FORMS } from './well-known.ts';

const SHAPE = 'tensorflow.TensorShapeProto';

/** Messages that get a comment or a layout of their own. */
export enum Special {
  None,
  Tensor,
  Histogram,
  HeartbeatResponse,
  WellKnown,
}

const SPECIAL_TYPES: ReadonlyMap<string, Special> = new Map([
  [TENSOR, Special.Tensor],
  ['tensorflow.HistogramProto', Special.Histogram],
  [HEARTBEAT_RESPONSE, Special.HeartbeatResponse],
]);

interface Treatment {
  readonly note: Note | undefined;
  readonly innerType: ValueListener | undefined;
  readonly onLeave: (() => void) | undefined;
  readonly special: Special;
  readonly isShape: boolean;
  /** Whether a short one goes on one line. */
  readonly isCompact: boolean;
}

export class Treatments {
  private readonly byId: (Treatment | undefined)[] = [];
  private readonly mapKeys = new Set<Field>();

  constructor(private readonly innerTypes: InnerTypes) {}

  of(field: Field): Treatment {
    return (field.id < this.byId.length ? this.byId[field.id] : undefined) ?? this.learn(field);
  }

  private learn(field: Field): Treatment {
    const { child, isMap } = field;
    const name = child?.name ?? '';
    if (isMap) this.mapKeys.add(child!.fields[0]!);
    const treatment = {
      note: noteFor(field),
      innerType: this.innerTypes.listenerFor(field, this.mapKeys.has(field)),
      onLeave: this.innerTypes.endingOf(field),
      special: SPECIAL_TYPES.get(name) ?? (STRING_FORMS.has(name) ? Special.WellKnown : Special.None),
      isShape: name === SHAPE,
      isCompact: isMap || name === SHAPE || name === 'tensorflow.SummaryMetadata',
    };
    while (this.byId.length <= field.id) this.byId.push(undefined);
    this.byId[field.id] = treatment;
    return treatment;
  }
}
