import { TfwireError } from '../../base/error.ts';
import { type Layout, UNTYPED } from '../../schema/message-type.ts';
import type { TypeSource } from '../../schema/type-source.ts';
import { describeDamage, type Finding } from './describe-damage.ts';
import { likelyCause } from './likely-cause.ts';
import { Survey } from './validation.ts';

export interface MessageFacts {
  /** Fields that the type has a name for, at any depth. */
  readonly fields: number;
  readonly unknownFields: number;
}

/** Throws an input error with the place and likely cause unless `bytes` are a sound message of this type. */
export function checkMessage(layout: Layout, bytes: Uint8Array, schema?: TypeSource): MessageFacts {
  const survey = new Survey(layout, bytes);
  if (survey.damage) throw damageError(survey, schema);
  return { fields: survey.fields, unknownFields: survey.unknownFields };
}

/** Whether `bytes` are a sound message with no field unknown to the type, if there is one. For choosing among readings. */
export function fitsType(layout: Layout | undefined, bytes: Uint8Array): boolean {
  return !new Survey(layout ?? UNTYPED, bytes, { refuseUnknown: layout !== undefined }).damage;
}

/** Bad input at a known place in a message. */
export class WireError extends TfwireError {
  constructor(
    private readonly finding: Finding,
    hint: string | undefined,
    origin = 0,
  ) {
    const { offset, path, reason } = finding;
    const within = origin > 0 ? ` (${offset} of the message)` : '';
    super('input', `byte ${origin + offset}${within}${path && `, field ${path}`}: ${reason}`, { hint });
  }

  /** The same error for a message that starts at `origin` in its file. */
  from(origin: number): WireError {
    return new WireError(this.finding, this.hint, origin);
  }
}

/** The error for a survey that found damage. `advice` follows the likely cause in the hint. */
export function damageError(survey: Survey, schema: TypeSource | undefined, advice?: string): WireError {
  const hint = [likelyCause(survey, schema), advice].filter(Boolean).join('\n');
  return new WireError(describeDamage(survey), hint || undefined);
}
