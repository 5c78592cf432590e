import { Code, RpcError } from '../../../../../rpc/status.ts';
import type { ResourceHandleProto } from '../../../../../schema/generated/messages.ts';
import type { DType } from '../../../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import { resourceOf } from '../../../state/resource.ts';
import { cppName } from '../../attrs.ts';
import type { Environment } from '../../op.ts';
import type { Traits } from './define.ts';
import type { Operation } from './elementwise.ts';
import { type Scatter, scatter } from './rearrange.ts';
import { foldRows } from './reduce.ts';
import { valuesOf } from './values.ts';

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

const second = <T>(_: T, y: T) => y;
const REPLACE: Operation = { float: second, small: second, integer: second, complex: second };

/** Values that a scatter made and that nothing but their variable has, so that the next scatter need not copy them. */
const unshared = new WeakSet<Tensor>();

/** The value of the variable that a handle or a reference names, which must be of `dtype` if that is given. */
export function readVariable(env: Environment, variable: Tensor, dtype: DType | undefined, missing: Missing): Tensor {
  const value = peekVariable(env, variable, dtype, missing);
  unshared.delete(value);
  return value;
}

/** As `readVariable`, for an op whose outputs share no memory with the value. */
export function peekVariable(env: Environment, variable: Tensor, dtype: DType | undefined, missing: Missing): Tensor {
  const handle = resourceOf(variable);
  const value = env.variables.get(handle);
  if (!value) throw missing(handle);
  if (dtype) checkDType(missing === UNREADABLE ? 'read' : 'update', value.dtype, dtype);
  return value;
}

/** Scatters into the variable whose value is `old`: in place, unless that has been read since the last scatter. */
export function scatterVariable(env: Environment, variable: Tensor, old: Tensor, change: Scatter): void {
  if (unshared.has(old)) {
    foldRows(change.operation ?? REPLACE, valuesOf(old), change.updates, change.rows);
    return;
  }
  const value = scatter(old, change);
  writeVariable(env, variable, value);
  if (!value.ends && valuesOf(value).buffer === value.data.buffer) unshared.add(value);
}

export function writeVariable(env: Environment, variable: Tensor, value: Tensor): void {
  env.variables.set(resourceOf(variable), value);
}

export function checkDType(action: string, expected: DType, got: DType): void {
  if (expected === got) return;
  throw invalid(`Trying to ${action} variable with wrong dtype. Expected ${cppName(expected)} got ${cppName(got)}`);
}
