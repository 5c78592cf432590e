import { Code, RpcError } from '../../../../../rpc/status.ts';
import type { ResourceHandleProto } from '../../../../../schema/generated/messages.ts';
import type { DType } from '../../../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import { resourceOf } from '../../../state/resource.ts';
import { cppName } from '../../attrs.ts';
import type { Environment } from '../../op.ts';
import type { Traits } from './define.ts';

export const ON_RESOURCE: Traits = { stateful: true, runs: 'resource' };
export const ON_REFERENCE: Traits = { runs: 'resource' };

/** The error for a variable that has no value, which differs from op to op. */
export type Missing = (handle: ResourceHandleProto) => RpcError;

export const NOT_FOUND: Missing = ({ container, name }) =>
  new RpcError(Code.NOT_FOUND, `Resource ${container}/${name} does not exist.`);

export const UNINITIALIZED: Missing = ({ name }) =>
  new RpcError(Code.FAILED_PRECONDITION, `Attempting to use uninitialized value ${name}`);

export const UNREADABLE: Missing = (handle) =>
  new RpcError(
    Code.FAILED_PRECONDITION,
    `Could not find variable ${handle.name}. This could mean that the variable has been deleted. ` +
      `It may also be unassigned, or private to another session. ${NOT_FOUND(handle).message}`,
  );

/** The value of the variable that a handle or a reference names, which must be of `dtype` if that is given. */
export function readVariable(env: Environment, variable: Tensor, dtype: DType | undefined, missing: Missing): Tensor {
  const handle = resourceOf(variable);
  const value = env.variables.get(handle);
  if (!value) throw missing(handle);
  if (dtype) checkDType(missing === UNREADABLE ? 'read' : 'update', value.dtype, dtype);
  return value;
}

export function writeVariable(env: Environment, variable: Tensor, value: Tensor): void {
  env.variables.set(resourceOf(variable), value);
}

export function checkDType(action: string, expected: DType, got: DType): void {
  if (expected === got) return;
  throw invalid(`Trying to ${action} variable with wrong dtype. Expected ${cppName(expected)} got ${cppName(got)}`);
}
