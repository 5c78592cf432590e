import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { shapeToProto } from '../../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { invalid } from '../../errors.ts';
import type { Device } from '../../state/devices.ts';
import { ANONYMOUS, DEFAULT_CONTAINER, NO_SHARED_NAME, resourceOf, variableHandle } from '../../state/resource.ts';
import { attr, type PartialShape, toShape } from '../attrs.ts';
import type { KernelState, Op } from '../op.ts';
import { gather, gatherNd } from './gather.ts';
import { op, STATEFUL } from './kit/define.ts';
import { ANY_TYPE, INDEX_TYPE, INDEX_TYPE_INT32, NUMBER_TYPE, NUMBERS, typeWithKernels } from './kit/dtypes.ts';
import { ADD, combine, type Operation, SUBTRACT } from './kit/elementwise.ts';
import { TensorBuilder } from './kit/rearrange.ts';
import { broadcastView, findBroadcastShape } from './kit/strides.ts';
import { boolScalar, fitsShape, formatPartialShape } from './kit/values.ts';
import {
  checkDType,
  NOT_FOUND,
  ON_REFERENCE,
  ON_RESOURCE,
  peekVariable,
  readVariable,
  UNINITIALIZED,
  UNREADABLE,
  writeVariable,
} from './kit/variable.ts';
import { shapeTensor } from './shapes.ts';
import { SLICE_MASKS, selectStrided } from './strided-slice.ts';

const NAME_ATTRS = { container: attr.string(''), shared_name: attr.string('') };

function handleTo(device: Device, container: string, name: string, dtype: DType, shape: PartialShape): Tensor {
  const dtypesAndShapes = [{ dtype: dtype.id, shape: shape ? shapeToProto(shape) : { unknownRank: true } }];
  return variableHandle({ device: device.name, container: container || DEFAULT_CONTAINER, name, dtypesAndShapes });
}

/** A node gives the same handle at every step, so that it is encoded and decoded once for each device it runs on. */
function keptHandle(state: KernelState, device: Device, create: () => Tensor): Tensor {
  const handles = state.get(() => new Map<string, Tensor>());
  if (!handles.has(device.name)) handles.set(device.name, create());
  return handles.get(device.name)!;
}

const REFERENCE_VARIABLE = op(
  'Gives a reference to a v1 variable',
  '-> ref: Ref(dtype)',
  { shape: attr.shape(), dtype: ANY_TYPE, ...NAME_ATTRS },
  (_, { shape, dtype, container, shared_name }, { device, node, state }) =>
    keptHandle(state, device, () => handleTo(device, container, shared_name || node, dtype, shape)),
  { stateful: true, runs: 'here' },
);

function updated(operation: Operation, old: Tensor, change: Tensor): Tensor {
  if (sameShape(old.shape, change.shape)) return combine(operation, old, change);
  throw invalid(
    `Cannot update variable with shape ${formatShape(old.shape)} using a Tensor with shape ${formatShape(change.shape)}, shapes must be equal.`,
  );
}

/** `AssignNAME` for references, and `AssignNAMEVariableOp` for resources. */
function assignOps(name: string, summary: string, operation: Operation): Record<string, Op> {
  return {
    [`Assign${name}`]: op(
      `${summary} a v1 variable`,
      'ref: Ref(T), value: T -> output_ref: Ref(T)',
      { T: NUMBER_TYPE, use_locking: attr.bool(false) },
      ([ref, change], { T }, { env }) => {
        writeVariable(env, ref, updated(operation, readVariable(env, ref, T, UNINITIALIZED), change));
        return ref;
      },
      ON_REFERENCE,
    ),

    [`Assign${name}VariableOp`]: op(
      `${summary} a variable`,
      'resource: resource, value: dtype ->',
      { dtype: typeWithKernels(undefined, NUMBERS) },
      ([resource, change], { dtype }, { env }) => {
        writeVariable(env, resource, updated(operation, readVariable(env, resource, dtype, NOT_FOUND), change));
        return [];
      },
      ON_RESOURCE,
    ),
  };
}

export const VARIABLE_OPS: Record<string, Op> = {
  VarHandleOp: op(
    'Gives a handle to a variable, which exists once it is assigned',
    '-> resource: resource',
    {
      ...NAME_ATTRS,
      debug_name: attr.string(''),
      dtype: ANY_TYPE,
      shape: attr.shape(),
      allowed_devices: attr.strings([]),
    },
    (_, { container, shared_name, debug_name, dtype, shape }, { device, state, env }) =>
      shared_name === NO_SHARED_NAME
        ? handleTo(device, ANONYMOUS, env.variables.anonymousName(debug_name), dtype, shape)
        : keptHandle(state, device, () => handleTo(device, container, shared_name, dtype, shape)),
    STATEFUL,
  ),

  AssignVariableOp: op(
    "Sets a variable's value",
    'resource: resource, value: dtype ->',
    { dtype: ANY_TYPE, validate_shape: attr.bool(false) },
    ([resource, value], { validate_shape }, { env }) => {
      const old = env.variables.get(resourceOf(resource));
      if (old) checkDType('assign', old.dtype, value.dtype);
      if (old && validate_shape && !sameShape(old.shape, value.shape)) {
        throw invalid(
          `Trying to assign to variable with tensor with wrong shape. Expected ${formatShape(old.shape)} got ${formatShape(value.shape)}`,
        );
      }
      writeVariable(env, resource, value);
      return [];
    },
    ON_RESOURCE,
  ),

  ReadVariableOp: op(
    "Gives a variable's value",
    'resource: resource -> value: dtype',
    { dtype: ANY_TYPE },
    ([resource], { dtype }, { env }) => readVariable(env, resource, dtype, UNREADABLE),
    ON_RESOURCE,
  ),

  VarIsInitializedOp: op(
    'Says whether a variable has a value',
    'resource: resource -> is_initialized: bool',
    {},
    ([resource], _, { env }) => boolScalar(env.variables.get(resourceOf(resource)) !== undefined),
    ON_RESOURCE,
  ),

  VariableShape: op(
    "A variable's shape",
    'input: resource -> output: out_type',
    { out_type: INDEX_TYPE_INT32 },
    ([resource], { out_type }, { env }) => shapeTensor(peekVariable(env, resource, undefined, NOT_FOUND), out_type),
    ON_RESOURCE,
  ),

  DisableCopyOnRead: op(
    'Checks that a variable exists; no read copies here',
    'resource: resource ->',
    {},
    ([resource], _, { env }) => {
      readVariable(env, resource, undefined, UNREADABLE);
      return [];
    },
    ON_RESOURCE,
  ),

  DestroyResourceOp: op(
    'Deletes a variable or another resource',
    'resource: resource ->',
    { ignore_lookup_error: attr.bool(true) },
    ([resource], { ignore_lookup_error }, { env }) => {
      const handle = resourceOf(resource);
      // As in TensorFlow, only the release of its handles ends an anonymous variable.
      if (
        env.resources.delete(handle) ||
        handle.container === ANONYMOUS ||
        env.variables.delete(handle) ||
        ignore_lookup_error
      )
        return [];
      throw NOT_FOUND(handle);
    },
    ON_RESOURCE,
  ),

  ResourceGather: op(
    'Some rows of a variable, as an embedding look-up takes them',
    'resource: resource, indices: Tindices -> output: dtype',
    { batch_dims: attr.smallInt(0), validate_indices: attr.bool(true), dtype: ANY_TYPE, Tindices: INDEX_TYPE },
    ([resource, indices], { batch_dims, dtype }, { env }) =>
      gather(peekVariable(env, resource, dtype, NOT_FOUND), indices, batch_dims, batch_dims),
    ON_RESOURCE,
  ),

  ResourceGatherNd: op(
    'The slices of a variable at indices of several axes',
    'resource: resource, indices: Tindices -> output: dtype',
    { dtype: ANY_TYPE, Tindices: INDEX_TYPE },
    ([resource, indices], { dtype }, { env }) => gatherNd(peekVariable(env, resource, dtype, NOT_FOUND), indices),
    ON_RESOURCE,
  ),

  ResourceStridedSliceAssign: op(
    'Sets a slice of a variable',
    'ref: resource, begin: Index, end: Index, strides: Index, value: T ->',
    { T: ANY_TYPE, Index: INDEX_TYPE, ...SLICE_MASKS },
    ([resource, begin, end, strides, value], attrs, { env }) => {
      const old = readVariable(env, resource, attrs.T, NOT_FOUND);
      const { shape, view } = selectStrided(old.shape, begin, end, strides, attrs);
      if (shape.includes(0)) return [];
      const source = value.shape.filter((size, axis) => size !== 1 || axis >= value.shape.length - shape.length);
      const common = findBroadcastShape(source, shape);
      if (!common || !sameShape(common, shape))
        throw invalid(
          `Cannot broadcast a value of shape ${formatShape(value.shape)} to a slice of shape ${formatShape(shape)}`,
        );
      writeVariable(
        env,
        resource,
        TensorBuilder.from(old).place(shape, view, value, broadcastView(source, shape.length)).finish(),
      );
      return [];
    },
    ON_RESOURCE,
  ),

  VariableV2: REFERENCE_VARIABLE,
  Variable: REFERENCE_VARIABLE,

  Assign: op(
    "Sets a v1 variable's value",
    'ref: Ref(T), value: T -> output_ref: Ref(T)',
    { T: ANY_TYPE, validate_shape: attr.bool(true), use_locking: attr.bool(true) },
    ([ref, value], { validate_shape }, { env }) => {
      const handle = resourceOf(ref);
      const [old, declared] = [env.variables.get(handle), handle.dtypesAndShapes[0]?.shape];
      const shape = old?.shape ?? (declared ? toShape(declared) : null);
      if (old) checkDType('assign', old.dtype, value.dtype);
      if (validate_shape && !fitsShape(shape, value.shape)) {
        throw invalid(
          `Assign requires shapes of both tensors to match. lhs shape= ${formatPartialShape(shape!)} rhs shape= ${formatShape(value.shape)}`,
        );
      }
      writeVariable(env, ref, value);
      return ref;
    },
    ON_REFERENCE,
  ),

  IsVariableInitialized: op(
    'Says whether a v1 variable has a value',
    'ref: Ref(dtype) -> is_initialized: bool',
    { dtype: ANY_TYPE },
    ([ref], _, { env }) => boolScalar(env.variables.get(resourceOf(ref)) !== undefined),
    ON_REFERENCE,
  ),

  ...assignOps('Add', 'Adds to', ADD),
  ...assignOps('Sub', 'Subtracts from', SUBTRACT),
};
