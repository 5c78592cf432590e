// Which bytes are serialized messages. The schema calls them all `bytes`, so this is knowledge of TensorFlow.

import type { Cursor } from '../walk/cursor.ts';
import type { Slot } from '../walk/layout.ts';
import { Survey } from '../walk/survey.ts';
import { layoutNamed, nameInUrl } from '../walk/types.ts';

/** Follows the fields of a message as they go by, and says what type a bytes field or a string tensor holds. */
export class EmbeddedTypes {
  /** The type of the strings in the inputs of the operation being printed. */
  operationInput: string | undefined = undefined;
  private anyValue: string | undefined = undefined;
  private attrValue: string | undefined = undefined;
  private collectionValue: string | undefined = undefined;

  /** What to call with each value of `slot`, if the field says anything about types. It returns the value's own. */
  watcherFor(slot: Slot): ((value: Cursor) => string | undefined) | undefined {
    switch (slot.fullName) {
      case 'tensorflow.Event.graph_def':
        return () => 'tensorflow.GraphDef';
      case 'tensorflow.Event.meta_graph_def':
        return () => 'tensorflow.MetaGraphDef';
      case 'tensorflow.TaggedRunMetadata.run_metadata':
        return () => 'tensorflow.RunMetadata';
      case 'google.protobuf.Any.type_url':
        return (value) => this.remember('anyValue', nameInUrl(value.payload().toString()));
      case 'google.protobuf.Any.value':
        return () => this.take('anyValue');
      case 'tensorflow.eager.Operation.name':
        return (value) => this.remember('operationInput', lookUp(value, OP_INPUTS));
      case 'tensorflow.eager.Operation.attrs.key':
      case 'tensorflow.NodeDef.attr.key':
        return (value) => this.remember('attrValue', lookUp(value, ATTRS));
      case 'tensorflow.AttrValue.s':
        return () => this.take('attrValue');
      case 'tensorflow.MetaGraphDef.collection_def.key':
        return (value) => this.remember('collectionValue', lookUp(value, COLLECTIONS));
      case 'tensorflow.CollectionDef.BytesList.value':
        return () => this.collectionValue;
      default:
        return undefined;
    }
  }

  /** Forgets what the fields of a message said, once it has ended. */
  leave(typeName: string): void {
    if (typeName === 'tensorflow.eager.Operation') this.operationInput = undefined;
    else if (typeName === 'google.protobuf.Any') this.anyValue = undefined;
    else if (typeName === 'tensorflow.AttrValue') this.attrValue = undefined;
  }

  private remember(what: 'operationInput' | 'anyValue' | 'attrValue' | 'collectionValue', type?: string): undefined {
    this[what] = type;
  }

  private take(what: 'anyValue' | 'attrValue'): string | undefined {
    const type = this[what];
    this[what] = undefined;
    return type;
  }
}

const REQUEST = 'tensorflow.WorkerHeartbeatRequest';
const RESPONSE = 'tensorflow.WorkerHeartbeatResponse';

/** TensorFlow's clients send a heartbeat, and get its answer, in tensors that travel apart from the op. */
const HEARTBEAT_CARRIERS = new Map([
  ['tensorflow.eager.SendTensorOp', [REQUEST]],
  ['tensorflow.eager.QueueResponse', [RESPONSE]],
  ['tensorflow.NamedTensorProto', [REQUEST, RESPONSE]],
]);

/** The types that a lone string may well be, in a tensor held by a message of type `holder`. */
export function likelyTypes(holder: string | undefined, bytes: Uint8Array): string[] {
  const types = bytes.length > 0 ? HEARTBEAT_CARRIERS.get(holder ?? '') : undefined;
  return (
    types?.filter((name) => !new Survey(layoutNamed(name, undefined)!, bytes, { refuseUnknown: true }).damage) ?? []
  );
}

type Table = readonly (readonly [name: string, type: string])[];

const OP_INPUTS: Table = [['WorkerHeartbeat', REQUEST]];
const ATTRS: Table = [['config_proto', 'tensorflow.ConfigProto']];
const COLLECTIONS: Table = [
  ['variables', 'tensorflow.VariableDef'],
  ['trainable_variables', 'tensorflow.VariableDef'],
  ['local_variables', 'tensorflow.VariableDef'],
  ['model_variables', 'tensorflow.VariableDef'],
  ['global_step', 'tensorflow.VariableDef'],
];

/** Compares bytes, since making a string of every op name and attr key would slow a large request down. */
function lookUp({ bytes, start, end }: Cursor, table: Table): string | undefined {
  for (const [name, type] of table) {
    let same = name.length === end - start;
    for (let index = 0; same && index < name.length; index++) same = bytes[start + index] === name.charCodeAt(index);
    if (same) return type;
  }
  return undefined;
}
