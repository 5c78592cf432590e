import type protobuf from 'protobufjs/light.js';
import { TfwireError } from '../../common/error.ts';
import { describeDamage } from './describe-damage.ts';
import { layoutOf } from './layout.ts';
import { likelyCause } from './likely-cause.ts';
import { Survey } from './survey.ts';
import type { TypeSource } from './types.ts';

export interface MessageFacts {
  /** Fields that the type has a name for, at any depth. */
  readonly fields: number;
  readonly unknownFields: number;
}

/** Throws an input error with the place and likely cause unless `bytes` are a sound message of `type`. */
export function checkMessage(type: protobuf.Type, bytes: Uint8Array, schema?: TypeSource): MessageFacts {
  const survey = new Survey(layoutOf(type), bytes);
  if (survey.damage) throw damageError(survey, schema);
  return { fields: survey.fields, unknownFields: survey.unknownFields };
}

/** Whether `bytes` are a sound message of `type` with no unknown field. Cheap, for choosing among readings. */
export function fitsType(type: protobuf.Type, bytes: Uint8Array): boolean {
  return !new Survey(layoutOf(type), bytes, { refuseUnknown: true }).damage;
}

/** The error for a survey that found damage. `advice` follows the likely cause in the hint. */
export function damageError(survey: Survey, schema: TypeSource | undefined, advice?: string): TfwireError {
  const { offset, path, reason } = describeDamage(survey);
  const hint = [likelyCause(survey, schema), advice].filter(Boolean).join('\n');
  return new TfwireError('input', `${placeOf(offset, path)}: ${reason}`, { hint: hint || undefined });
}

export function placeOf(offset: number, path: string): string {
  return path ? `byte ${offset}, field ${path}` : `byte ${offset}`;
}
