import type { DType } from '../../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import { op, type Traits } from '../compute/kit/define.ts';
import { INDEX_TYPE, INT32 } from '../compute/kit/dtypes.ts';
import { cast } from '../compute/kit/elementwise.ts';
import { constant, listOf, onlyValueOf } from '../compute/kit/values.ts';
import type { Op } from '../op.ts';
import * as lists from './tensor-list.ts';

const HERE: Traits = { runs: 'here' };
const ELEMENT = { element_dtype: attr.type() };
const SHAPED = { ...ELEMENT, shape_type: INDEX_TYPE };

const specOf = (dtype: DType, shape: Tensor): lists.ElementSpec => ({ dtype, shape: lists.shapeIn(shape) });
const listWith = (shape: Tensor, elements: readonly Tensor[]) => lists.newList(shape, elements.length, elements);

function scattered(list: Tensor, tensor: Tensor, indices: Tensor, mayGrow: boolean): Tensor {
  const targets = listOf(indices, 'indices');
  return lists
    .rowsOf(tensor, targets.length)
    .reduce((result, row, at) => lists.withElement(result, targets[at]!, row, mayGrow), list);
}

/** The ops behind tf.TensorArray, and behind the gradient of a While. */
export const LIST_OPS: Record<string, Op> = {
  EmptyTensorList: op(
    'Gives a list with no elements',
    'element_shape: shape_type, max_num_elements: int32 -> handle: variant',
    SHAPED,
    ([shape]) => lists.newList(shape, 0),
    HERE,
  ),

  TensorListReserve: op(
    'Gives a list of elements that are not set',
    'element_shape: shape_type, num_elements: int32 -> handle: variant',
    SHAPED,
    ([shape, length]) => lists.newList(shape, onlyValueOf(length, 'num_elements')),
    HERE,
  ),

  TensorListFromTensor: op(
    "Gives a list of a tensor's slices along its first axis",
    'tensor: element_dtype, element_shape: shape_type -> output_handle: variant',
    SHAPED,
    ([tensor, shape]) => listWith(shape, lists.rowsOf(tensor)),
    HERE,
  ),

  TensorListSplit: op(
    'Gives a list of the parts of a tensor',
    'tensor: element_dtype, element_shape: shape_type, lengths: int64 -> output_handle: variant',
    SHAPED,
    ([tensor, shape, lengths]) => listWith(shape, lists.partsOf(tensor, listOf(lengths, 'lengths'))),
    HERE,
  ),

  TensorListScatterV2: op(
    "Gives a list with a tensor's slices at some indices",
    'tensor: element_dtype, indices: int32, element_shape: shape_type, num_elements: int32 -> output_handle: variant',
    SHAPED,
    ([tensor, indices, shape, count]) => {
      const length = onlyValueOf(count, 'num_elements');
      return scattered(lists.newList(shape, length === -1 ? 0 : length), tensor, indices, length === -1);
    },
    HERE,
  ),

  TensorListScatterIntoExistingList: op(
    "Gives a list with some elements replaced by a tensor's slices",
    'input_handle: variant, tensor: element_dtype, indices: int32 -> output_handle: variant',
    ELEMENT,
    ([list, tensor, indices]) => scattered(list, tensor, indices, true),
    HERE,
  ),

  TensorListSetItem: op(
    'Gives a list with one element replaced',
    'input_handle: variant, index: int32, item: element_dtype -> output_handle: variant',
    { ...ELEMENT, resize_if_index_out_of_bounds: attr.bool(false) },
    ([list, index, item], attrs) =>
      lists.withElement(list, onlyValueOf(index, 'index'), item, attrs.resize_if_index_out_of_bounds),
    HERE,
  ),

  TensorListPushBack: op(
    'Gives a list with one more element',
    'input_handle: variant, tensor: element_dtype -> output_handle: variant',
    ELEMENT,
    ([list, item]) => lists.withElement(list, lists.lengthOf(list), item, true),
    HERE,
  ),

  TensorListResize: op(
    'Gives a list of another length',
    'input_handle: variant, size: int32 -> output_handle: variant',
    {},
    ([list, size]) => lists.resized(list, onlyValueOf(size, 'size')),
    HERE,
  ),

  TensorListGetItem: op(
    'Gives one element of a list',
    'input_handle: variant, index: int32, element_shape: int32 -> item: element_dtype',
    ELEMENT,
    ([list, index, shape], { element_dtype }) =>
      lists.elementsAt(list, [onlyValueOf(index, 'index')], specOf(element_dtype, shape)),
    HERE,
  ),

  TensorListPopBack: op(
    'Gives a list without its last element, and that element',
    'input_handle: variant, element_shape: int32 -> output_handle: variant, tensor: element_dtype',
    ELEMENT,
    ([list, shape], { element_dtype }) => {
      const last = lists.lengthOf(list) - 1;
      const popped = last < 0 ? [] : lists.elementsAt(list, [last], specOf(element_dtype, shape));
      return [lists.withoutLast(list), ...popped];
    },
    HERE,
  ),

  TensorListStack: op(
    "Joins a list's elements along a new first axis",
    'input_handle: variant, element_shape: int32 -> tensor: element_dtype',
    { ...ELEMENT, num_elements: attr.smallInt(-1) },
    ([list, shape], { element_dtype, num_elements: expected }, { env }) => {
      const length = lists.lengthOf(list);
      if (expected !== -1 && expected !== length) {
        throw invalid(`Operation expected a list with ${expected} elements but got a list with ${length} elements.`);
      }
      return lists.gathered(list, lists.indicesUpTo(length), specOf(element_dtype, shape), env.allowance);
    },
    HERE,
  ),

  TensorListGather: op(
    "Joins some of a list's elements along a new first axis",
    'input_handle: variant, indices: int32, element_shape: int32 -> values: element_dtype',
    ELEMENT,
    ([list, indices, shape], { element_dtype }, { env }) =>
      lists.gathered(list, listOf(indices, 'indices'), specOf(element_dtype, shape), env.allowance),
    HERE,
  ),

  TensorListConcatV2: op(
    "Joins a list's elements along their first axis",
    'input_handle: variant, element_shape: shape_type, leading_dims: int64 -> tensor: element_dtype, lengths: int64',
    SHAPED,
    ([list, shape, lengths], { element_dtype }) =>
      lists.concatenated(list, specOf(element_dtype, shape), listOf(lengths, 'leading_dims')),
    HERE,
  ),

  TensorListLength: op(
    'Gives the number of elements in a list',
    'input_handle: variant -> length: int32',
    {},
    ([list]) => constant(INT32, lists.lengthOf(list)),
    HERE,
  ),

  TensorListElementShape: op(
    'Gives the shape that was declared for the elements of a list',
    'input_handle: variant -> element_shape: shape_type',
    { shape_type: INDEX_TYPE },
    ([list], { shape_type }) => cast(lists.declaredShapeOf(list), shape_type),
    HERE,
  ),
};
