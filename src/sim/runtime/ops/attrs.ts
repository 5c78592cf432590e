import Long from 'long';
import { enumName } from '../../../schema/codec.ts';
import {
  type AttrValue,
  type AttrValue_ListValue,
  DataType,
  type TensorProto,
  type TensorShapeProto,
} from '../../../schema/generated/messages.ts';
import { type DType, dtypeById } from '../../../tensor/core/dtype.ts';
import { invalid } from '../errors.ts';

/** The kind of value that an op takes for one of its attrs. */
export interface Attr<T> {
  /** As TensorFlow writes it: `int`, `list(type)`. */
  readonly type: string;
  /** The default, with its text for a listing. Undefined when the attr is required. */
  readonly fallback?: { readonly value: T; readonly text: string } | undefined;
  /** The dtypes that a type attr is limited to. */
  readonly allowed?: readonly DType[] | undefined;
  /** Those of `allowed` that the op has a kernel for. */
  readonly kernels?: readonly DType[] | undefined;
  /** Undefined when the value is of another kind. */
  read(value: AttrValue): T | undefined;
}

/** A size of -1 is unknown, and null is a shape of unknown rank. */
export type PartialShape = readonly number[] | null;

/** As TensorFlow's C++ spells a dtype in its messages: `float`, `half`, `int32`. */
export function cppName(dtype: DType): string {
  return enumName(DataType, dtype.id).slice('DT_'.length).toLowerCase();
}

export function toDType(id: number): DType {
  const dtype = dtypeById(id);
  if (dtype) return dtype;
  throw invalid(`${enumName(DataType, id)} is not a dtype that a tensor can have.`);
}

export function toShape({ dim, unknownRank }: TensorShapeProto): PartialShape {
  return unknownRank ? null : dim.map(({ size }) => size.toNumber());
}

/** An unset scalar reads as its default. The oneof's own getter would say which is set, but lists the keys each time. */
function has(value: AttrValue, member: 'type' | 'i' | 'f' | 'b' | 's'): boolean {
  return Object.hasOwn(value, member);
}

function listOf<Field extends 'type' | 'shape' | 'i' | 'f' | 's'>(value: AttrValue, field: Field) {
  // An empty list may be written as no value at all.
  return value.list?.[field] ?? (value.value === undefined ? ([] as AttrValue_ListValue[Field]) : undefined);
}

function optional<T>(value: T | undefined, text = JSON.stringify(value)): Attr<T>['fallback'] {
  return value === undefined ? undefined : { value, text };
}

export const attr = {
  type: (allowed?: readonly DType[], fallback?: DType): Attr<DType> => ({
    type: 'type',
    allowed,
    fallback: fallback && optional(fallback, enumName(DataType, fallback.id)),
    read: (value) => (has(value, 'type') ? toDType(value.type!) : undefined),
  }),

  types: (minimum: number, fallback?: readonly []): Attr<readonly DType[]> => ({
    type: 'list(type)',
    fallback: optional(fallback),
    read(value) {
      const ids = listOf(value, 'type');
      if (ids && ids.length < minimum) throw invalid(`The list must have at least ${minimum} dtype.`);
      return ids?.map(toDType);
    },
  }),

  shape: (fallback?: null): Attr<PartialShape> => ({
    type: 'shape',
    fallback: optional(fallback, '<unknown>'),
    read: ({ shape }) => (shape ? toShape(shape) : undefined),
  }),

  shapes: (fallback?: readonly []): Attr<readonly PartialShape[]> => ({
    type: 'list(shape)',
    fallback: optional(fallback),
    read: (value) => listOf(value, 'shape')?.map(toShape),
  }),

  /** Keeps all 64 bits, as a seed or an incarnation needs. */
  int: (fallback?: number): Attr<Long> => ({
    type: 'int',
    fallback: fallback === undefined ? undefined : optional(Long.fromInt(fallback), String(fallback)),
    read: (value) => (has(value, 'i') ? value.i! : undefined),
  }),

  /** An int as a plain number. */
  smallInt: (fallback?: number): Attr<number> => ({
    type: 'int',
    fallback: optional(fallback),
    read: (value) => (has(value, 'i') ? value.i!.toNumber() : undefined),
  }),

  /** How many tensors a list of inputs or outputs has. */
  count: (minimum: number): Attr<number> => ({
    type: 'int',
    read(value) {
      const count = attr.smallInt().read(value);
      if (count !== undefined && count < minimum)
        throw invalid(`Value of ${count} must be at least minimum ${minimum}`);
      return count;
    },
  }),

  ints: (fallback?: readonly number[]): Attr<readonly number[]> => ({
    type: 'list(int)',
    fallback: optional(fallback),
    read: (value) => listOf(value, 'i')?.map((each) => each.toNumber()),
  }),

  float: (fallback?: number): Attr<number> => ({
    type: 'float',
    fallback: fallback === undefined ? undefined : optional(Math.fround(fallback), String(fallback)),
    read: (value) => (has(value, 'f') ? value.f! : undefined),
  }),

  floats: (): Attr<readonly number[]> => ({ type: 'list(float)', read: (value) => listOf(value, 'f') }),

  bool: (fallback?: boolean): Attr<boolean> => ({
    type: 'bool',
    fallback: optional(fallback),
    read: (value) => (has(value, 'b') ? value.b! : undefined),
  }),

  string: (fallback?: string): Attr<string> => ({
    type: 'string',
    fallback: optional(fallback),
    read: (value) => (has(value, 's') ? Buffer.from(value.s!).toString() : undefined),
  }),

  /** A string that must be one of `choices`, of which the first is the default. */
  choice: <const Choice extends string>(...choices: Choice[]): Attr<Choice> => ({
    ...attr.string(),
    fallback: optional(choices[0]),
    read(value) {
      const text = attr.string().read(value) as Choice | undefined;
      if (text === undefined || choices.includes(text)) return text;
      throw invalid(`Value "${text}" is not in the list of allowed values: ${choices.join(', ')}`);
    },
  }),

  strings: (fallback?: readonly string[]): Attr<readonly string[]> => ({
    type: 'list(string)',
    fallback: optional(fallback),
    read: (value) => listOf(value, 's')?.map((each) => Buffer.from(each).toString()),
  }),

  tensor: (): Attr<TensorProto> => ({ type: 'tensor', read: ({ tensor }) => tensor ?? undefined }),

  /** The function's name. */
  func: (): Attr<string> => ({ type: 'func', read: ({ func }) => func?.name }),
};
