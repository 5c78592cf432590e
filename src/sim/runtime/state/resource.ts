import Long from 'long';
import { codec, type Init } from '../../../schema/codec.ts';
import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { bytesAt, elementCount, fromStrings, type Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import { JOB } from './devices.ts';

const HANDLE = codec('tensorflow.ResourceHandleProto');

/** TensorFlow names it after the job that the worker was started in. */
export const DEFAULT_CONTAINER = JOB;

/** The container of a variable that has no shared name, and lives as long as a handle to it does. */
export const ANONYMOUS = 'Anonymous';

/** The shared_name with which TensorFlow asks for a resource that nothing else shares, as every tf.Variable does. */
export const NO_SHARED_NAME = 'cd2c89b7-88b7-44c8-ad83-06c2a9158347';

/** How TensorFlow's C++ identifies its variable class in a handle. */
const VARIABLE_TYPE = { maybeTypeName: 'N10tensorflow3VarE', hashCode: Long.fromValue('17454915466513971685', true) };

export function variableHandle(fields: Init<ResourceHandleProto>): Tensor {
  return fromStrings([], [HANDLE.encode({ ...fields, ...VARIABLE_TYPE })], dtypeByName('resource'));
}

/** A step passes the same few handles to op after op. */
const decodedHandles = new WeakMap<Tensor, ResourceHandleProto>();

/** The one handle in a tensor. Undefined for a tensor of any other kind, or one that does not parse. */
export function findResource(tensor: Tensor): ResourceHandleProto | undefined {
  if (tensor.dtype.kind !== 'resource' || elementCount(tensor.shape) !== 1) return undefined;
  try {
    if (!decodedHandles.has(tensor)) decodedHandles.set(tensor, HANDLE.decode(bytesAt(tensor, 0)));
    return decodedHandles.get(tensor);
  } catch {
    return undefined;
  }
}

export function resourceOf(tensor: Tensor): ResourceHandleProto {
  const handle = findResource(tensor);
  if (!handle) throw invalid(`Expected one resource handle, as VarHandleOp makes, but got ${formatSpec(tensor)}.`);
  return handle;
}
