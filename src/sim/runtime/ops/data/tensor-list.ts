// A list is a variant whose tensors are the shape of its elements, as it was declared, and then the elements.
import { formatCount } from '../../../../base/text.ts';
import { type DType, dtypeByName } from '../../../../tensor/core/dtype.ts';
import { formatShape, formatSpec, sameShape, shapeProblem } from '../../../../tensor/core/spec.ts';
import { fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../../errors.ts';
import { MAX_LIST_LENGTH } from '../../limits.ts';
import type { Allowance } from '../../state/memory.ts';
import type { PartialShape } from '../attrs.ts';
import { INT64 } from '../compute/kit/dtypes.ts';
import { add, checkSameShape } from '../compute/kit/elementwise.ts';
import { concatenate, split } from '../compute/kit/rearrange.ts';
import { checkRank, constant, indicesOf, type Shape, vector } from '../compute/kit/values.ts';
import { rowOf, stackRows } from './rows.ts';
import { Variant } from './variant.ts';
import { VersionedList } from './versioned-list.ts';

const LIST = 'tfwire.TensorList';

/** Stands for an element that has not been set. No tensor that an op makes is an empty resource. */
const UNSET = fromStrings([0], [], dtypeByName('resource'));
const isUnset = ({ dtype, shape }: Tensor) => dtype === UNSET.dtype && shape[0] === 0;

/** What an op knows of the elements that it reads. */
export interface ElementSpec {
  readonly dtype: DType;
  readonly shape: PartialShape;
}

/** A shape as list ops take it, where a scalar means an unknown rank. */
export function shapeIn(tensor: Tensor): PartialShape {
  return tensor.shape.length === 0 ? null : indicesOf(tensor);
}

function checkLength(length: number): number {
  if (length < 0) throw invalid(`A list cannot have ${length} elements.`);
  if (length > MAX_LIST_LENGTH) throw exhausted(`${formatCount(MAX_LIST_LENGTH)} elements in a TensorArray`);
  return length;
}

function tensorsOf(list: Tensor): readonly Tensor[] {
  const { tensors } = Variant.from(list, LIST, 'a tensor list');
  if (tensors.length === 0) throw invalid('The tensor list has no element shape.');
  return tensors;
}

/** Has `elements`, cut short or followed by ones that are not set. */
export function newList(shape: Tensor, length: number, elements: readonly Tensor[] = []): Tensor {
  const tensors = Array.from({ length: 1 + checkLength(length) }, (_, at) => elements[at - 1] ?? UNSET);
  tensors[0] = shape;
  return new Variant(LIST, tensors);
}

export const declaredShapeOf = (list: Tensor): Tensor => tensorsOf(list)[0]!;
export const lengthOf = (list: Tensor): number => tensorsOf(list).length - 1;
export const indicesUpTo = (length: number): number[] => Array.from({ length: checkLength(length) }, (_, at) => at);

export function resized(list: Tensor, length: number): Tensor {
  return newList(declaredShapeOf(list), length, tensorsOf(list).slice(1));
}

function checkIndex(index: number, length: number): void {
  if (index < 0 || index >= length)
    throw invalid(`Trying to access element ${index} in a list with ${length} elements.`);
}

/** Undefined when it has not been set. */
export function findElement(list: Tensor, index: number): Tensor | undefined {
  const element = index < 0 ? undefined : tensorsOf(list)[index + 1];
  return element && !isUnset(element) ? element : undefined;
}

function edited(list: Tensor, index: number, item: Tensor, length: number): Tensor {
  const { contents } = Variant.from(list, LIST, 'a tensor list');
  const versioned = contents instanceof VersionedList ? contents : new VersionedList([...contents], UNSET);
  return new Variant(LIST, versioned.edited({ position: index + 1, item, length: length + 1 }));
}

export function withElement(list: Tensor, index: number, element: Tensor, mayGrow: boolean): Tensor {
  const length = checkLength(Math.max(lengthOf(list), mayGrow ? index + 1 : 0));
  checkIndex(index, length);
  return edited(list, index, element, length);
}

export function withoutLast(list: Tensor): Tensor {
  const last = lengthOf(list) - 1;
  if (last < 0) throw invalid('Trying to pop from an empty list.');
  return edited(list, last, UNSET, last);
}

/** The shape that the list or the op declares in full, or else that of an element which is set. */
function elementShape(list: Tensor, given: PartialShape): Shape {
  const tensors = tensorsOf(list);
  const shape =
    [shapeIn(tensors[0]!), given].find((each) => each && !shapeProblem(each)) ??
    tensors.find((element, at) => at > 0 && !isUnset(element))?.shape;
  if (!shape) throw invalid('Trying to read an uninitialized tensor but element_shape is not fully defined.');
  return shape;
}

/** An element that has not been set reads as zeros. */
export function elementsAt(list: Tensor, indices: readonly number[], { dtype, shape }: ElementSpec): Tensor[] {
  let zeros: Tensor | undefined;
  return indices.map((index) => {
    checkIndex(index, lengthOf(list));
    const element = findElement(list, index);
    if (element && element.dtype !== dtype)
      throw invalid(`Invalid data types; op elements ${dtype.name} but list elements ${formatSpec(element)}`);
    if (!element) zeros ??= constant(dtype, 0, elementShape(list, shape));
    return element ?? zeros!;
  });
}

export function gathered(list: Tensor, indices: readonly number[], spec: ElementSpec, allowance: Allowance): Tensor {
  if (indices.length === 0) return constant(spec.dtype, 0, [0, ...elementShape(list, spec.shape)]);
  return stackRows(elementsAt(list, indices, spec), allowance);
}

/** The elements joined along their first axis, and the length of each. An unset one has its length in `lengths`. */
export function concatenated(list: Tensor, { dtype, shape }: ElementSpec, lengths: readonly number[]): Tensor[] {
  const indices = indicesUpTo(lengthOf(list));
  const rest = (tensorsOf(list).find((each, at) => at > 0 && !isUnset(each))?.shape ?? shape)?.slice(1);
  if (!rest || shapeProblem(rest)) throw invalid('All but the first dimension must be known to concat an unset list.');
  const parts = indices.map(
    (at) => elementsAt(list, [at], { dtype, shape: [lengths[at] ?? shape?.[0] ?? -1, ...rest] })[0]!,
  );
  const odd = parts.find((part) => part.shape.length === 0 || !sameShape(part.shape.slice(1), rest));
  if (odd)
    throw invalid(`Cannot concat an element of shape ${formatShape(odd.shape)} with rows of ${formatShape(rest)}.`);
  const sizes = parts.map((part) => part.shape[0]!);
  return [parts.length > 0 ? concatenate(parts, 0) : constant(dtype, 0, [0, ...rest]), vector(INT64, sizes)];
}

/** A tensor's slices along its first axis, of which there must be `count`. */
export function rowsOf(tensor: Tensor, count = tensor.shape[0]): Tensor[] {
  const length = checkRank(tensor, 'The tensor', 1, Infinity).shape[0]!;
  if (length !== count) throw invalid(`Expected len(indices) == tensor.shape[0], but saw: ${count} vs. ${length}`);
  return indicesUpTo(length).map((index) => rowOf(tensor, index));
}

export function partsOf(tensor: Tensor, lengths: readonly number[]): Tensor[] {
  const total = lengths.reduce((sum, length) => sum + length, 0);
  if (total === tensor.shape[0] && lengths.every((length) => length >= 0)) return split(tensor, 0, lengths);
  throw invalid(`Cannot split a tensor of shape ${formatShape(tensor.shape)} into lengths [${lengths}].`);
}

// The gradient of a loop or a branch sums lists and optionals, and starts from their zeros.

function mapContents(tensor: Tensor, change: (content: Tensor, at: number) => Tensor): Tensor {
  const { typeName, tensors } = Variant.from(tensor, 'tfwire.', 'a list or an optional');
  // Reading another version of the same list, as `change` may, would alter `tensors`.
  const changed = [...tensors].map((content, at) => (typeName === LIST && at === 0 ? content : change(content, at)));
  return new Variant(typeName, changed);
}

export function zerosLike(tensor: Tensor): Tensor {
  return tensor.dtype.kind === 'variant' ? mapContents(tensor, zerosLike) : constant(tensor.dtype, 0, tensor.shape);
}

/** The sum of two tensors of one shape, or of two lists or optionals. */
export function sumOf(x: Tensor, y: Tensor): Tensor {
  if (isUnset(x) || isUnset(y)) return isUnset(x) ? y : x;
  if (x.dtype !== y.dtype) throw invalid(`Cannot add ${formatSpec(x)} and ${formatSpec(y)}.`);
  checkSameShape(x, y, 'The terms of a sum');
  if (x.dtype.kind !== 'variant') return add(x, y);
  const contentsOf = (term: Tensor) => [...Variant.from(term, 'tfwire.', 'a list or an optional').tensors];
  const others = contentsOf(y);
  if (contentsOf(x).length !== others.length) throw invalid('Trying to add lists or optionals of different lengths.');
  return mapContents(x, (content, at) => sumOf(content, others[at]!));
}
