// Which bytes are serialized messages. The schema calls them all `bytes`, so this is knowledge of TensorFlow.

import type { Cursor } from '../../base/cursor.ts';
import type { Field } from '../../schema/message-type.ts';
import { nameInUrl, typeNamed } from '../../schema/type-source.ts';
import { Validation } from '../binary/validation.ts';

/** What one field has said of the type of a later one. */
export class Said {
  type: string | undefined = undefined;

  set(type: string | undefined): undefined {
    this.type = type;
  }

  take(): string | undefined {
    const { type } = this;
    this.type = undefined;
    return type;
  }
}

/** Follows the fields of a message as they go by, and says what type a bytes field or a string tensor holds. */
export class EmbeddedTypes {
  /** The type of the strings in the inputs of the operation being printed. */
  readonly operationInput = new Said();
  private readonly anyValue = new Said();
  private readonly attrValue = new Said();
  private readonly collectionValue = new Said();

  /** What to call with each value of `field`, if the field says anything about types. It returns the value's own. */
  watcherFor(field: Field): ((value: Cursor) => string | undefined) | undefined {
    switch (field.fullName) {
      case 'tensorflow.Event.graph_def':
        return () => 'tensorflow.GraphDef';
      case 'tensorflow.Event.meta_graph_def':
        return () => 'tensorflow.MetaGraphDef';
      case 'tensorflow.TaggedRunMetadata.run_metadata':
        return () => 'tensorflow.RunMetadata';
      case 'google.protobuf.Any.type_url':
        return (value) => this.anyValue.set(nameInUrl(value.payload().toString()));
      case 'google.protobuf.Any.value':
        return () => this.anyValue.take();
      case 'tensorflow.eager.Operation.name':
        return (value) => this.operationInput.set(lookUp(value, OP_INPUTS));
      case 'tensorflow.eager.Operation.attrs.key':
      case 'tensorflow.NodeDef.attr.key':
        return (value) => this.attrValue.set(lookUp(value, ATTRS));
      case 'tensorflow.AttrValue.s':
        return () => this.attrValue.take();
      case 'tensorflow.MetaGraphDef.collection_def.key':
        return (value) => this.collectionValue.set(lookUp(value, COLLECTIONS));
      case 'tensorflow.CollectionDef.BytesList.value':
        return () => this.collectionValue.type;
      default:
        return undefined;
    }
  }

  /** Forgets what the fields of a message said, once it has ended. */
  leave(typeName: string): void {
    this.endingWith(typeName)?.take();
  }

  /** What is forgotten when a message of this type ends. */
  endingWith(typeName: string): Said | undefined {
    if (typeName === 'tensorflow.eager.Operation') return this.operationInput;
    if (typeName === 'google.protobuf.Any') return this.anyValue;
    return typeName === 'tensorflow.AttrValue' ? this.attrValue : undefined;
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
    types?.filter((name) => !new Validation(typeNamed(name, undefined)!, bytes, { refuseUnknown: true }).damage) ?? []
  );
}

type Table = readonly { readonly name: string; readonly type: string }[];

const OP_INPUTS: Table = [{ name: 'WorkerHeartbeat', type: REQUEST }];
const ATTRS: Table = [{ name: 'config_proto', type: 'tensorflow.ConfigProto' }];
const COLLECTIONS: Table = [
  'variables',
  'trainable_variables',
  'local_variables',
  'model_variables',
  'global_step',
].map((name) => ({ name, type: 'tensorflow.VariableDef' }));

/** Compares bytes, since making a string of every op name and attr key would slow a large request down. */
function lookUp({ bytes, start, end }: Cursor, table: Table): string | undefined {
  for (const { name, type } of table) {
    let same = name.length === end - start;
    for (let index = 0; same && index < name.length; index++) same = bytes[start + index] === name.charCodeAt(index);
    if (same) return type;
  }
  return undefined;
}
