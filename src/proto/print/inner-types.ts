// Tells `pretty` which bytes hold a message, from the fields that went before them.
import type { Cursor } from '../../base/cursor.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { builtInType, nameInUrl } from '../../schema/type-source.ts';
import { fitsType } from '../binary/check.ts';
import { ANY, embeddingOf } from '../binary/embedded.ts';

const OPERATION = 'tensorflow.eager.Operation';
const HEARTBEAT_REQUEST = 'tensorflow.WorkerHeartbeatRequest';
export const HEARTBEAT_RESPONSE = 'tensorflow.WorkerHeartbeatResponse';

/** TensorFlow's clients send a heartbeat, and get its answer, in tensors that travel apart from the op. */
const HEARTBEAT_CARRIERS = new Map([
  ['tensorflow.eager.SendTensorOp', [HEARTBEAT_REQUEST]],
  ['tensorflow.eager.QueueResponse', [HEARTBEAT_RESPONSE]],
  ['tensorflow.NamedTensorProto', [HEARTBEAT_REQUEST, HEARTBEAT_RESPONSE]],
]);

/** Hears one value of a field, and gives the full name of the message that it holds, if any. */
export type ValueListener = (value: Cursor) => string | undefined;

export class InnerTypes {
  /** The type of the strings in the inputs of the operation being printed. */
  operationInput: string | undefined = undefined;
  private anyValue: string | undefined = undefined;
  /** The key of the map entry being printed. Making a string of every key would slow a large request down. */
  private keyBytes: Uint8Array | undefined = undefined;
  private keyStart = 0;
  private keyEnd = 0;

  /** Undefined for a field that says nothing about types. */
  listenerFor(field: Field, isMapKey: boolean): ValueListener | undefined {
    const embedding = embeddingOf(field);
    if (embedding) {
      const { type, keys } = embedding;
      const isKey = (key: string) => this.keyBytes && spells(this.keyBytes, this.keyStart, this.keyEnd, key);
      return () => (!keys || keys.some(isKey) ? type : undefined);
    }
    if (isMapKey && field.kind === Kind.String) {
      return ({ bytes, start, end }) => {
        this.keyBytes = bytes;
        this.keyStart = start;
        this.keyEnd = end;
        return undefined;
      };
    }
    switch (field.fullName) {
      case `${ANY}.type_url`:
        return (value) => {
          this.anyValue = nameInUrl(value.payload().toString());
          return undefined;
        };
      case `${ANY}.value`:
        return () => {
          const type = this.anyValue;
          this.anyValue = undefined;
          return type;
        };
      case `${OPERATION}.name`:
        return ({ bytes, start, end }) => {
          this.operationInput = spells(bytes, start, end, 'WorkerHeartbeat') ? HEARTBEAT_REQUEST : undefined;
          return undefined;
        };
      default:
        return undefined;
    }
  }

  /** What to call when a message in `field` ends, so that what its fields said is forgotten. */
  endingOf({ isMap, typeName }: Field): (() => void) | undefined {
    if (!isMap && typeName !== ANY && typeName !== OPERATION) return undefined;
    return () => {
      if (isMap) this.keyBytes = undefined;
      else if (typeName === ANY) this.anyValue = undefined;
      else this.operationInput = undefined;
    };
  }
}

/** The types that a lone string may well be, in a tensor held by a message of type `holder`. */
export function likelyTypes(holder: string | undefined, bytes: Uint8Array): string[] {
  const types = bytes.length > 0 ? HEARTBEAT_CARRIERS.get(holder ?? '') : undefined;
  return types?.filter((name) => fitsType(builtInType(name), bytes)) ?? [];
}

function spells(bytes: Uint8Array, start: number, end: number, word: string): boolean {
  let isSame = word.length === end - start;
  for (let index = 0; isSame && index < word.length; index++) isSame = bytes[start + index] === word.charCodeAt(index);
  return isSame;
}
