import Long from 'long';
import { TfwireError } from '../../../base/error.ts';
import type { HandleKey } from '../../../client/operations.ts';

export function parseInt64(text: string): Long {
  if (/^-?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return Long.fromString(text);
  throw new TfwireError('usage', `"${text}" is not a 64-bit integer`);
}

/** Reads `OP_ID` or `OP_ID:N`. Without N it is the op's first output. */
export function parseHandleKey(text: string): HandleKey {
  const [, opId, outputNum = '0'] = /^(-?\d+)(?::(\d{1,9}))?$/.exec(text.trim()) ?? [];
  if (opId !== undefined) return { opId: parseInt64(opId), outputNum: Number(outputNum) };
  throw new TfwireError('usage', `"${text}" is not a handle`, { hint: 'write OP_ID or OP_ID:OUTPUT, such as 3:0' });
}

export function formatHandleKey({ opId, outputNum }: HandleKey): string {
  return `${opId}:${outputNum}`;
}
