import { messageTypeIn } from './build-type.ts';
import { builtInDescriptor } from './built-in.ts';
import type { MessageType } from './message-type.ts';
import { BUILT_IN } from './registry.ts';

/** Where to look for the type that an Any names, and for types that fit bytes better than the one given. */
export interface TypeSource {
  exactType(fullName: string): MessageType | undefined;
  typeNames(): readonly string[];
}

/** `fullName` must be that of a built-in message. */
export function builtInType(fullName: string): MessageType {
  return messageTypeIn(BUILT_IN, fullName);
}

/** A type by its full name, from `schema` if there is one and else from the built-in types. */
export function typeNamed(fullName: string, schema: TypeSource | undefined): MessageType | undefined {
  if (schema) return schema.exactType(fullName);
  const name = fullName.startsWith('.') ? fullName.slice(1) : fullName;
  return builtInDescriptor(name)?.kind === 'message' ? builtInType(name) : undefined;
}

/** The related types that are stored or sent by themselves. The others are only ever met inside these. */
const WHOLE_RELATED_TYPES = new Set([
  'AssetFile',
  'BundleEntryProto',
  'BundleHeaderProto',
  'CheckpointState',
  'CompilationResultProto',
  'DebugEvent',
  'FileDescriptorSet',
  'GrpcLogEntry',
  'PredictionLog',
  'PredictRequest',
  'PredictResponse',
  'SavedMetadata',
  'Status',
  'WorkerHeartbeatRequest',
  'WorkerHeartbeatResponse',
  'XSpace',
]);

/** The types that bytes of unknown type are tried against. */
export function allTypes(schema: TypeSource): MessageType[] {
  const types = schema.typeNames().map((name) => schema.exactType(name)!);
  return types.filter((type) => !type.isRelated || WHOLE_RELATED_TYPES.has(type.shortName));
}

/** The full name in the type URL of an Any. */
export function nameInUrl(typeUrl: string): string {
  return typeUrl.slice(typeUrl.lastIndexOf('/') + 1);
}
