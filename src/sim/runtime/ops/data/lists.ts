import { formatCount } from '../../../../base/text.ts';
import { type DType, dtypeByName } from '../../../../tensor/core/dtype.ts';
import { elementsOf, fromElements } from '../../../../tensor/core/elements.ts';
import { formatSpec, shapeProblem } from '../../../../tensor/core/spec.ts';
import { fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../../errors.ts';
import { MAX_LIST_LENGTH } from '../../limits.ts';
import { attr } from '../attrs.ts';
import { INT32 } from '../compute/kit/dtypes.ts';
import { constant, onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Op } from '../op.ts';
import { rowOf, stackRows } from './rows.ts';
import { Variant } from './variant.ts';
import { VersionedList } from './versioned-list.ts';

// A list's tensors are the shape of its elements, as it was declared, and then the elements.

const LIST = 'tfwire.TensorList';

/** Stands for an element that has not been set. No tensor that an op makes is an empty resource. */
const UNSET = fromStrings([0], [], dtypeByName('resource'));
const isUnset = ({ dtype, shape }: Tensor) => dtype === UNSET.dtype && shape[0] === 0;

const ELEMENT = { element_dtype: attr.type() };
const SHAPE = { shape_type: attr.type([dtypeByName('int32'), dtypeByName('int64')]) };

function tensorsOf(list: Tensor): readonly Tensor[] {
  const { tensors } = Variant.from(list, LIST, 'a tensor list');
  if (tensors.length === 0) throw invalid('The tensor list has no element shape.');
  return tensors;
}

function edited(list: Tensor, position: number, item: Tensor, length: number): Variant {
  const { contents } = Variant.from(list, LIST, 'a tensor list');
  const versioned = contents instanceof VersionedList ? contents : new VersionedList([...contents], UNSET);
  return new Variant(LIST, versioned.edited({ position, item, length }));
}

function checkLength(length: number): number {
  if (length < 0) throw invalid(`A list cannot have ${length} elements.`);
  if (length > MAX_LIST_LENGTH) throw exhausted(`${formatCount(MAX_LIST_LENGTH)} elements in a TensorArray`);
  return length;
}

/** Where the element with this index is among the list's tensors. */
function positionOf(tensors: { readonly length: number }, index: number): number {
  if (index >= 0 && index + 1 < tensors.length) return index + 1;
  throw invalid(`Trying to access element ${index} in a list with ${tensors.length - 1} elements.`);
}

/** The shape that either declaration gives in full, or else that of an element which is set. */
function elementShape(tensors: readonly Tensor[], given: Tensor): readonly number[] {
  const declared = [tensors[0]!, given].filter(({ shape }) => shape.length === 1);
  const shape =
    declared
      .map((each) => Array.from(elementsOf(each) as ArrayLike<number>, Number))
      .find((each) => !shapeProblem(each)) ?? tensors.slice(1).find((element) => !isUnset(element))?.shape;
  if (!shape) throw invalid('Trying to read an uninitialized tensor but element_shape is not fully defined.');
  return shape;
}

/** An element that has not been set reads as zeros. */
function elementAt(tensors: readonly Tensor[], position: number, givenShape: Tensor, dtype: DType): Tensor {
  const element = tensors[position]!;
  if (isUnset(element)) return constant(dtype, 0, elementShape(tensors, givenShape));
  if (element.dtype === dtype) return element;
  throw invalid(`Invalid data types; op elements ${dtype.name} but list elements ${formatSpec(element)}`);
}

/** The ops behind tf.TensorArray, and behind the gradient of a While. */
export const LIST_OPS: Record<string, Op> = {
  EmptyTensorList: defineOp({
    summary: 'Gives a list with no elements',
    runs: 'here',
    inputs: { element_shape: 'shape_type', max_num_elements: 'int32' },
    outputs: { handle: 'variant' },
    attrs: { ...ELEMENT, ...SHAPE },
    run: ({ inputs }) => [new Variant(LIST, [inputs[0]!])],
  }),

  TensorListReserve: defineOp({
    summary: 'Gives a list of elements that are not set',
    runs: 'here',
    inputs: { element_shape: 'shape_type', num_elements: 'int32' },
    outputs: { handle: 'variant' },
    attrs: { ...ELEMENT, ...SHAPE },
    run({ inputs }) {
      const elements = new Array<Tensor>(checkLength(onlyValueOf(inputs[1]!, 'num_elements'))).fill(UNSET);
      return [new Variant(LIST, [inputs[0]!, ...elements])];
    },
  }),

  TensorListFromTensor: defineOp({
    summary: "Gives a list of a tensor's slices along its first axis",
    runs: 'here',
    inputs: { tensor: 'element_dtype', element_shape: 'shape_type' },
    outputs: { output_handle: 'variant' },
    attrs: { ...ELEMENT, ...SHAPE },
    run({ inputs }) {
      const tensor = inputs[0]!;
      if (tensor.shape.length === 0) throw invalid('Tensor must be at least a vector, but saw shape: []');
      const rows = Array.from({ length: checkLength(tensor.shape[0]!) }, (_, index) => rowOf(tensor, index));
      return [new Variant(LIST, [inputs[1]!, ...rows])];
    },
  }),

  TensorListSetItem: defineOp({
    summary: 'Gives a list with one element replaced',
    runs: 'here',
    inputs: { input_handle: 'variant', index: 'int32', item: 'element_dtype' },
    outputs: { output_handle: 'variant' },
    attrs: { ...ELEMENT, resize_if_index_out_of_bounds: attr.bool(false) },
    run({ inputs, attrs }) {
      const index = onlyValueOf(inputs[1]!, 'index');
      const old = tensorsOf(inputs[0]!).length;
      const length = attrs.resize_if_index_out_of_bounds ? Math.max(old, 1 + checkLength(index + 1)) : old;
      return [edited(inputs[0]!, positionOf({ length }, index), inputs[2]!, length)];
    },
  }),

  TensorListGetItem: defineOp({
    summary: 'Gives one element of a list',
    runs: 'here',
    inputs: { input_handle: 'variant', index: 'int32', element_shape: 'int32' },
    outputs: { item: 'element_dtype' },
    attrs: ELEMENT,
    run({ inputs, attrs }) {
      const tensors = tensorsOf(inputs[0]!);
      return [
        elementAt(tensors, positionOf(tensors, onlyValueOf(inputs[1]!, 'index')), inputs[2]!, attrs.element_dtype),
      ];
    },
  }),

  TensorListPushBack: defineOp({
    summary: 'Gives a list with one more element',
    runs: 'here',
    inputs: { input_handle: 'variant', tensor: 'element_dtype' },
    outputs: { output_handle: 'variant' },
    attrs: ELEMENT,
    run({ inputs }) {
      const tensors = tensorsOf(inputs[0]!);
      checkLength(tensors.length);
      return [edited(inputs[0]!, tensors.length, inputs[1]!, tensors.length + 1)];
    },
  }),

  TensorListPopBack: defineOp({
    summary: 'Gives a list without its last element, and that element',
    runs: 'here',
    inputs: { input_handle: 'variant', element_shape: 'int32' },
    outputs: { output_handle: 'variant', tensor: 'element_dtype' },
    attrs: ELEMENT,
    run({ inputs, attrs }) {
      const tensors = tensorsOf(inputs[0]!);
      if (tensors.length === 1) throw invalid('Trying to pop from an empty list.');
      const last = tensors.length - 1;
      const popped = elementAt(tensors, last, inputs[1]!, attrs.element_dtype);
      return [edited(inputs[0]!, last, UNSET, last), popped];
    },
  }),

  TensorListStack: defineOp({
    summary: "Joins a list's elements along a new first axis",
    runs: 'here',
    inputs: { input_handle: 'variant', element_shape: 'int32' },
    outputs: { tensor: 'element_dtype' },
    attrs: { ...ELEMENT, num_elements: attr.smallInt(-1) },
    run({ inputs, attrs: { element_dtype: dtype, num_elements: expected }, env }) {
      const tensors = tensorsOf(inputs[0]!);
      const length = tensors.length - 1;
      if (expected !== -1 && expected !== length) {
        throw invalid(`Operation expected a list with ${expected} elements but got a list with ${length} elements.`);
      }
      if (length === 0) return [constant(dtype, 0, [0, ...elementShape(tensors, inputs[1]!)])];
      const blank = tensors.some(isUnset) ? constant(dtype, 0, elementShape(tensors, inputs[1]!)) : UNSET;
      return [
        stackRows(
          tensors.slice(1).map((element) => (isUnset(element) ? blank : element)),
          env.allowance,
        ),
      ];
    },
  }),

  TensorListLength: defineOp({
    summary: 'Gives the number of elements in a list',
    runs: 'here',
    inputs: { input_handle: 'variant' },
    outputs: { length: 'int32' },
    run: ({ inputs }) => [constant(INT32, tensorsOf(inputs[0]!).length - 1)],
  }),

  TensorListElementShape: defineOp({
    summary: 'Gives the shape that was declared for the elements of a list',
    runs: 'here',
    inputs: { input_handle: 'variant' },
    outputs: { element_shape: 'shape_type' },
    attrs: SHAPE,
    run({ inputs, attrs }) {
      const declared = tensorsOf(inputs[0]!)[0]!;
      return [fromElements(attrs.shape_type, declared.shape, elementsOf(declared))];
    },
  }),
};
