import { Code, RpcError } from '../../../rpc/status.ts';
import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { fromElements } from '../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../tensor/core/spec.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { shapeToProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { invalid } from '../errors.ts';
import { ANONYMOUS, DEFAULT_CONTAINER, resourceOf, variableHandle } from '../state/resource.ts';
import { ADD, type Arithmetic, combine, NUMBER_DTYPES, SUBTRACT } from './arithmetic.ts';
import { attr, cppName } from './attrs.ts';
import { defineOp, type Op } from './op.ts';

/** The shared_name with which TensorFlow asks for a variable that nothing else shares, as every tf.Variable does. */
const NO_SHARED_NAME = 'cd2c89b7-88b7-44c8-ad83-06c2a9158347';

const ON_VARIABLE = { stateful: true, runs: 'resource', inputs: { resource: 'resource' } } as const;
const ON_VARIABLE_AND_VALUE = { ...ON_VARIABLE, inputs: { resource: 'resource', value: 'dtype' } };

export const VARIABLE_OPS: Record<string, Op> = {
  VarHandleOp: defineOp({
    summary: 'Gives a handle to a variable, which exists once it is assigned',
    stateful: true,
    outputs: { resource: 'resource' },
    attrs: {
      container: attr.string(''),
      shared_name: attr.string(''),
      debug_name: attr.string(''),
      dtype: attr.type(),
      shape: attr.shape(),
    },
    run({ attrs: { container, shared_name, debug_name, dtype, shape }, device, env }) {
      const identity =
        shared_name === NO_SHARED_NAME
          ? { container: ANONYMOUS, name: env.variables.anonymousName(debug_name) }
          : { container: container || DEFAULT_CONTAINER, name: shared_name };
      const dtypesAndShapes = [{ dtype: dtype.id, shape: shape ? shapeToProto(shape) : { unknownRank: true } }];
      return [variableHandle({ device: device.name, ...identity, dtypesAndShapes })];
    },
  }),

  AssignVariableOp: defineOp({
    summary: "Sets a variable's value",
    ...ON_VARIABLE_AND_VALUE,
    attrs: { dtype: attr.type(), validate_shape: attr.bool(false) },
    run({ inputs, attrs, env }) {
      const [handle, value] = [resourceOf(inputs[0]!), inputs[1]!];
      const old = env.variables.get(handle);
      if (old) checkDType('assign', old.dtype, value.dtype);
      if (old && attrs.validate_shape && !sameShape(old.shape, value.shape)) {
        const shapes = `Expected ${formatShape(old.shape)} got ${formatShape(value.shape)}`;
        throw invalid(`Trying to assign to variable with tensor with wrong shape. ${shapes}`);
      }
      env.variables.set(handle, value);
      return [];
    },
  }),

  AssignAddVariableOp: update('Adds to a variable', ADD),
  AssignSubVariableOp: update('Subtracts from a variable', SUBTRACT),

  ReadVariableOp: defineOp({
    summary: "Gives a variable's value",
    ...ON_VARIABLE,
    outputs: { value: 'dtype' },
    attrs: { dtype: attr.type() },
    run({ inputs, attrs, env }) {
      const handle = resourceOf(inputs[0]!);
      const value = env.variables.get(handle);
      if (!value) {
        throw new RpcError(
          Code.FAILED_PRECONDITION,
          `Could not find variable ${handle.name}. This could mean that the variable has been deleted. ` +
            `It may also be unassigned, or private to another session. ${absent(handle)}`,
        );
      }
      checkDType('read', attrs.dtype, value.dtype);
      return [value];
    },
  }),

  VarIsInitializedOp: defineOp({
    summary: 'Says whether a variable has a value',
    ...ON_VARIABLE,
    outputs: { is_initialized: 'bool' },
    run: ({ inputs, env }) => [
      fromElements(dtypeByName('bool'), [], [env.variables.get(resourceOf(inputs[0]!)) ? 1 : 0]),
    ],
  }),

  DestroyResourceOp: defineOp({
    summary: 'Deletes a variable',
    ...ON_VARIABLE,
    attrs: { ignore_lookup_error: attr.bool(true) },
    run({ inputs, attrs, env }) {
      const handle = resourceOf(inputs[0]!);
      // As in TensorFlow, only the release of its handles ends an anonymous variable.
      if (handle.container === ANONYMOUS || env.variables.delete(handle) || attrs.ignore_lookup_error) return [];
      throw new RpcError(Code.NOT_FOUND, absent(handle));
    },
  }),
};

function update(summary: string, arithmetic: Arithmetic): Op {
  return defineOp({
    summary,
    ...ON_VARIABLE_AND_VALUE,
    attrs: { dtype: attr.type(NUMBER_DTYPES) },
    run({ inputs, env }) {
      const [handle, change] = [resourceOf(inputs[0]!), inputs[1]!];
      const old = env.variables.get(handle);
      if (!old) throw new RpcError(Code.NOT_FOUND, absent(handle));
      checkUpdate(old, change);
      env.variables.set(handle, combine(arithmetic, old, change, env.allowance));
      return [];
    },
  });
}

function checkUpdate(old: Tensor, change: Tensor): void {
  checkDType('update', old.dtype, change.dtype);
  if (sameShape(old.shape, change.shape)) return;
  throw invalid(
    `Cannot update variable with shape ${formatShape(old.shape)} using a Tensor with shape ` +
      `${formatShape(change.shape)}, shapes must be equal.`,
  );
}

function checkDType(action: string, expected: DType, got: DType): void {
  if (expected === got) return;
  throw invalid(`Trying to ${action} variable with wrong dtype. Expected ${cppName(expected)} got ${cppName(got)}`);
}

function absent({ container, name }: ResourceHandleProto): string {
  return `Resource ${container}/${name} does not exist.`;
}
