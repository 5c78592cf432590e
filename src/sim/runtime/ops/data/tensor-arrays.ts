// What v1 control flow has in place of lists: arrays and stacks that change in place, and last for one step.
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { Device } from '../../state/devices.ts';
import { ANONYMOUS } from '../../state/resource.ts';
import { resourceHandle } from '../../state/resources.ts';
import { attr } from '../attrs.ts';
import { op, type Traits } from '../compute/kit/define.ts';
import { ANY_TYPE, FLOAT32, INT32 } from '../compute/kit/dtypes.ts';
import { constant, listOf, scalarOf, vector } from '../compute/kit/values.ts';
import type { Op } from '../op.ts';
import * as lists from './tensor-list.ts';

const HERE: Traits = { stateful: true, runs: 'here' };
const FLOW = constant(FLOAT32, 0);
const UNKNOWN_SHAPE = constant(INT32, -1);

interface TensorArray {
  list: Tensor;
  readonly mayGrow: boolean;
  /** Set for a gradient, whose writes to one index add up, and whose elements have the shapes of this array's. */
  readonly forward?: TensorArray;
  /** The handle of the gradient for each call of tf.gradients. */
  readonly gradients: Map<string, Tensor>;
}

/** By handle, so that an array goes once its step no longer has the handle. */
const arrays = new WeakMap<Tensor, TensorArray>();

function newArray(device: Device, list: Tensor, mayGrow: boolean, forward?: TensorArray): Tensor {
  const handle = resourceHandle(device, ANONYMOUS, 'TensorArray');
  arrays.set(handle, { list, mayGrow, gradients: new Map(), ...(forward && { forward }) });
  return handle;
}

function arrayOf(handle: Tensor): TensorArray {
  const array = arrays.get(handle);
  if (!array) throw invalid('The handle is of no TensorArray or stack that this worker made in this step.');
  return array;
}

function write(handle: Tensor, indices: readonly number[], values: readonly Tensor[]): Tensor {
  const array = arrayOf(handle);
  for (const [at, index] of indices.entries()) {
    const old = lists.findElement(array.list, index);
    if (old && !array.forward)
      throw invalid(`Could not write to TensorArray index ${index} because it has already been written to.`);
    array.list = lists.withElement(array.list, index, old ? lists.sumOf(old, values[at]!) : values[at]!, array.mayGrow);
  }
  return FLOW;
}

/** The array's list, in which a gradient has zeros at any of `indices` that only its forward array has set. */
function listToRead(handle: Tensor, indices: readonly number[]): Tensor {
  const { list, forward } = arrayOf(handle);
  return indices.reduce((filled, index) => {
    const like = forward && !lists.findElement(filled, index) && lists.findElement(forward.list, index);
    return like ? lists.withElement(filled, index, lists.zerosLike(like), true) : filled;
  }, list);
}

export const TENSOR_ARRAY_OPS: Record<string, Op> = {
  TensorArrayV3: op(
    'Gives a handle to a new v1 TensorArray',
    'size: int32 -> handle: resource, flow: float32',
    {
      dtype: ANY_TYPE,
      element_shape: attr.shape(null),
      dynamic_size: attr.bool(false),
      clear_after_read: attr.bool(true),
      identical_element_shapes: attr.bool(false),
      tensor_array_name: attr.string(''),
    },
    ([size], { element_shape, dynamic_size }, { device }) => {
      const list = lists.newList(element_shape ? vector(INT32, element_shape) : UNKNOWN_SHAPE, scalarOf(size, 'size'));
      return [newArray(device, list, dynamic_size), FLOW];
    },
    HERE,
  ),

  TensorArrayGradV3: op(
    "Gives a handle to the array that holds an array's gradients",
    'handle: resource, flow_in: float32 -> grad_handle: resource, flow_out: float32',
    { source: attr.string() },
    ([handle, flow], { source }, { device }) => {
      const forward = arrayOf(handle);
      const { list, gradients } = forward;
      if (!gradients.has(source)) {
        const empty = lists.newList(lists.declaredShapeOf(list), lists.lengthOf(list));
        gradients.set(source, newArray(device, empty, false, forward));
      }
      return [gradients.get(source)!, flow];
    },
    HERE,
  ),

  TensorArrayWriteV3: op(
    'Sets one element of an array',
    'handle: resource, index: int32, value: T, flow_in: float32 -> flow_out: float32',
    { T: ANY_TYPE },
    ([handle, index, value]) => write(handle, [scalarOf(index, 'index')], [value]),
    HERE,
  ),

  TensorArrayScatterV3: op(
    "Sets some elements of an array to a tensor's slices",
    'handle: resource, indices: int32, value: T, flow_in: float32 -> flow_out: float32',
    { T: ANY_TYPE },
    ([handle, indices, value]) => write(handle, listOf(indices, 'indices'), lists.rowsOf(value, indices.shape[0])),
    HERE,
  ),

  TensorArraySplitV3: op(
    "Sets an array's elements to the parts of a tensor",
    'handle: resource, value: T, lengths: int64, flow_in: float32 -> flow_out: float32',
    { T: ANY_TYPE },
    ([handle, value, lengths]) => {
      const parts = lists.partsOf(value, listOf(lengths, 'lengths'));
      return write(handle, lists.indicesUpTo(parts.length), parts);
    },
    HERE,
  ),

  TensorArrayReadV3: op(
    'Gives one element of an array',
    'handle: resource, index: int32, flow_in: float32 -> value: dtype',
    { dtype: ANY_TYPE },
    ([handle, index], { dtype }) => {
      const indices = [scalarOf(index, 'index')];
      return lists.elementsAt(listToRead(handle, indices), indices, { dtype, shape: null });
    },
    HERE,
  ),

  TensorArrayGatherV3: op(
    "Joins some of an array's elements along a new first axis",
    'handle: resource, indices: int32, flow_in: float32 -> value: dtype',
    { dtype: ANY_TYPE, element_shape: attr.shape(null) },
    ([handle, given], { dtype, element_shape: shape }, { env }) => {
      const indices = listOf(given, 'indices');
      return lists.gathered(listToRead(handle, indices), indices, { dtype, shape }, env.allowance);
    },
    HERE,
  ),

  TensorArrayConcatV3: op(
    "Joins an array's elements along their first axis",
    'handle: resource, flow_in: float32 -> value: dtype, lengths: int64',
    { dtype: ANY_TYPE, element_shape_except0: attr.shape(null) },
    ([handle], { dtype, element_shape_except0: rest }) => {
      const list = listToRead(handle, lists.indicesUpTo(lists.lengthOf(arrayOf(handle).list)));
      return lists.concatenated(list, { dtype, shape: rest && [-1, ...rest] }, []);
    },
    HERE,
  ),

  TensorArraySizeV3: op(
    'Gives the number of elements in an array',
    'handle: resource, flow_in: float32 -> size: int32',
    {},
    ([handle]) => constant(INT32, lists.lengthOf(arrayOf(handle).list)),
    HERE,
  ),

  StackV2: op(
    'Gives a handle to a new stack, on which a v1 loop keeps values for its gradient',
    'max_size: int32 -> handle: resource',
    { elem_type: ANY_TYPE, stack_name: attr.string('') },
    (_, __, { device }) => newArray(device, lists.newList(UNKNOWN_SHAPE, 0), true),
    HERE,
  ),

  StackPushV2: op(
    'Puts a tensor on a stack',
    'handle: resource, elem: T -> output: T',
    { T: ANY_TYPE, swap_memory: attr.bool(false) },
    ([handle, element]) => {
      write(handle, [lists.lengthOf(arrayOf(handle).list)], [element]);
      return element;
    },
    HERE,
  ),

  StackPopV2: op(
    'Takes the top tensor off a stack',
    'handle: resource -> elem: elem_type',
    { elem_type: ANY_TYPE },
    ([handle], { elem_type: dtype }) => {
      const stack = arrayOf(handle);
      const top = lists.elementsAt(stack.list, [lists.lengthOf(stack.list) - 1], { dtype, shape: null });
      stack.list = lists.withoutLast(stack.list);
      return top;
    },
    HERE,
  ),
};
