// Which bytes are serialized messages. The schema calls them all `bytes`, so this is knowledge of TensorFlow.
import type { Field } from '../../schema/message-type.ts';

export const ANY = 'google.protobuf.Any';
export const TENSOR = 'tensorflow.TensorProto';

export interface Embedding {
  /** The full name of the message in the bytes. */
  readonly type: string;
  /** If set, the bytes hold that message only under one of these keys of the nearest map around them. */
  readonly keys?: readonly string[];
}

const EMBEDDINGS: ReadonlyMap<string, Embedding> = new Map([
  ['tensorflow.Event.graph_def', { type: 'tensorflow.GraphDef' }],
  ['tensorflow.Event.meta_graph_def', { type: 'tensorflow.MetaGraphDef' }],
  ['tensorflow.TaggedRunMetadata.run_metadata', { type: 'tensorflow.RunMetadata' }],
  ['tensorflow.AttrValue.s', { type: 'tensorflow.ConfigProto', keys: ['config_proto'] }],
  [
    'tensorflow.CollectionDef.BytesList.value',
    {
      type: 'tensorflow.VariableDef',
      keys: ['variables', 'trainable_variables', 'local_variables', 'model_variables', 'global_step'],
    },
  ],
]);

export function embeddingOf(field: Field): Embedding | undefined {
  return EMBEDDINGS.get(field.fullName);
}

/** The full name of the message in a bytes field, where `mapKey` is the key of the nearest map entry around it. */
export function embeddedTypeName(field: Field, mapKey: string | undefined): string | undefined {
  const embedding = embeddingOf(field);
  return embedding && (!embedding.keys || embedding.keys.includes(mapKey!)) ? embedding.type : undefined;
}
