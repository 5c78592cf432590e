import { TfwireError } from '../../base/error.ts';
import { type MessageType, UNTYPED } from '../../schema/message-type.ts';
import type { TypeSource } from '../../schema/type-source.ts';
import { type DamageReport, describeDamage } from './describe-damage.ts';
import { likelyCause } from './likely-cause.ts';
import { Validation } from './validation.ts';

export interface MessageFacts {
  /** Fields that the type has a name for, at any depth. */
  readonly fields: number;
  readonly unknownFields: number;
}

/** Throws an input error with the place and likely cause unless `bytes` are a sound message of this type. */
export function checkMessage(type: MessageType, bytes: Uint8Array, schema?: TypeSource): MessageFacts {
  const validation = new Validation(type, bytes);
  if (validation.damage) throw damageError(validation, schema);
  return { fields: validation.fields, unknownFields: validation.unknownFields };
}

/** Whether `bytes` are a sound message with no field unknown to the type, if there is one. For choosing among readings. */
export function fitsType(type: MessageType | undefined, bytes: Uint8Array): boolean {
  return !new Validation(type ?? UNTYPED, bytes, { refuseUnknown: type !== undefined }).damage;
}

/** Bad input at a known place in a message. */
export class WireError extends TfwireError {
  constructor(
    private readonly report: DamageReport,
    hint: string | undefined,
    origin = 0,
  ) {
    const { offset, path, reason } = report;
    const within = origin > 0 ? ` (${offset} of the message)` : '';
    super('input', `byte ${origin + offset}${within}${path && `, field ${path}`}: ${reason}`, { hint });
  }

  /** The same error for a message that starts at `origin` in its file. */
  from(origin: number): WireError {
    return new WireError(this.report, this.hint, origin);
  }
}

/** The error for a validation that found damage. `advice` follows the likely cause in the hint. */
export function damageError(validation: Validation, schema: TypeSource | undefined, advice?: string): WireError {
  const hint = [likelyCause(validation, schema), advice].filter(Boolean).join('\n');
  return new WireError(describeDamage(validation), hint || undefined);
}
