// Which bytes are serialized messages. The schema calls them all `bytes`, so this is knowledge of TensorFlow.
import type { Field } from '../../schema/message-type.ts';
import { nameInUrl } from '../../schema/type-source.ts';
import { singleValueOf, type Value } from './values.ts';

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
export function embeddedTypeName(field: Field, mapKey: Value | string | undefined): string | undefined {
  const embedding = embeddingOf(field);
  if (!embedding?.keys) return embedding?.type;
  const key = typeof mapKey === 'object' ? mapKey.bytes().toString() : mapKey;
  return key !== undefined && embedding.keys.includes(key) ? embedding.type : undefined;
}

/** The full name of the type that an Any says it holds. */
export function typeInAny(any: Value): string {
  return nameInUrl(singleValueOf(any, any.field.child!.fields[0]!)?.bytes().toString() ?? '');
}
