// What a Node program may import. docs/node.md is the manual. A failure rejects with an Error whose `kind` matches the
// command's exit status, and whose `hint` may hold a fix.

import { isUint8Array } from 'node:util/types';
import { BOOLEAN, BYTES, checkOptions, checkValue, either, listOf, OBJECT, TEXT } from './api/options.ts';
import { tensorJson } from './api/tensor-json.ts';
import type { ClusterSettings, Message, NamedTensor, SchemaFiles, SimulatedCluster } from './api-types.ts';
import { readOneMessage } from './input/messages.ts';
import { inputOf } from './input/source.ts';
import { readTensors as findTensors } from './input/tensors.ts';
import { parseMessage } from './proto/encode/parse-message.ts';
import { formatMessage } from './proto/print/printer.ts';
import { loadSchema } from './schema/load.ts';

export type * from './api-types.ts';

const SCHEMA_FILES = { schema: listOf(TEXT), protoPath: listOf(TEXT) };

/** One message as ProtoJSON. Bytes are taken as its wire bytes, and a string in any form that `tfwire decode` reads. */
export async function decode(
  typeName: string,
  input: Uint8Array | string,
  options: SchemaFiles & { discardUnknown?: boolean } = {},
): Promise<Message> {
  checkValue('the type', typeName, TEXT);
  checkValue('the input', input, either(BYTES, TEXT));
  checkOptions('decode', options, { ...SCHEMA_FILES, discardUnknown: BOOLEAN });
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  const bytes = typeof input === 'string' ? await readOneMessage(inputOf('input', input), { type, schema }) : input;
  return JSON.parse(formatMessage(type, bytes, { format: 'json', schema, discardUnknown: options.discardUnknown }));
}

/** The wire bytes of a message given as text format or as ProtoJSON. An object may also hold bigints and bytes. */
export async function encode(
  typeName: string,
  message: object | string,
  options: SchemaFiles = {},
): Promise<Uint8Array> {
  checkValue('the type', typeName, TEXT);
  checkValue('the message', message, either(OBJECT, TEXT));
  checkOptions('encode', options, SCHEMA_FILES);
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  if (typeof message === 'string') return readOneMessage(inputOf('input', message), { type, schema });
  return parseMessage(type, JSON.stringify(message, asProtoJson), { format: 'json', schema });
}

/** The tensors at a path, or in the bytes of a file, in any form that `tfwire tensor show` reads. */
export async function readTensors(
  source: string | Uint8Array,
  options: { name?: string } = {},
): Promise<NamedTensor[]> {
  checkValue('the source', source, either(BYTES, TEXT));
  checkOptions('readTensors', options, { name: TEXT });
  const sources = [typeof source === 'string' ? source : inputOf('input', source)];
  const tensors: NamedTensor[] = [];
  for await (const { name, step, tensor } of findTensors(sources, { ...options, keepDigits: true })) {
    tensors.push({ name, ...(step !== undefined && { step }), ...tensorJson(tensor) });
  }
  return tensors;
}

/** Starts simulated workers in this process, and resolves once all of them listen. */
export async function startCluster(settings: ClusterSettings = {}): Promise<SimulatedCluster> {
  return (await import('./api/cluster.ts')).startSimulatedCluster(settings);
}

/** `JSON.stringify` alone would refuse a bigint, write NaN as null, and write bytes as an object. */
function asProtoJson(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const given = this[key];
  if (isUint8Array(given)) return Buffer.from(given).toString('base64');
  if (given instanceof Map) return Object.fromEntries(given);
  if (ArrayBuffer.isView(given)) return Array.from(given as Float64Array);
  if (Object.is(value, -0)) return '-0';
  return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value;
}
