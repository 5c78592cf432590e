import { didYouMean } from '../../../base/suggest.ts';
import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import { enumName } from '../../../schema/codec.ts';
import { type AttrValue, DataType } from '../../../schema/generated/messages.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import { MAX_NODES } from '../limits.ts';
import { cppName } from './attrs.ts';
import type { Arg, AttrValues, NamedAttr, Op } from './op.ts';
import { OPS } from './table.ts';

const RESOURCE = dtypeByName('resource');

/** An op with its attrs read and checked. */
export interface Kernel {
  readonly name: string;
  readonly op: Op;
  readonly attrs: AttrValues;
}

/** `opening` is TensorFlow's own sentence, which differs between graphs and eager ops. */
export function unknownOp(name: string, opening: string): RpcError {
  const guess = name && didYouMean(name, OPS.keys());
  return new RpcError(
    Code.NOT_FOUND,
    `${opening} on this simulated worker${guess ? `; ${guess}` : '.'} \`tfwire schema ops\` lists the ops it runs.`,
  );
}

export function unknownOps(names: readonly string[]): RpcError {
  const list = names.map((name) => `'${name}'`).join(', ');
  return unknownOp(names.length === 1 ? names[0]! : '', `Op type not registered ${list} in binary running`);
}

/** Attrs that the op does not declare are ignored. An eager op passes `inputs`, whose dtypes then overrule the attrs. */
export function bind(name: string, op: Op, given: Record<string, AttrValue>, inputs?: readonly Tensor[]): Kernel {
  const attrs: Record<string, unknown> = {};
  for (const attr of op.attrs) {
    const value = (inputs && inferredType(op, attr, inputs)) ?? readAttr(name, op, attr, given[attr.name]);
    if (attr.allowed && !attr.allowed.includes(value as DType)) {
      const allowed = attr.allowed.map(cppName).join(', ');
      throw invalid(
        `Value for attr '${attr.name}' of ${cppName(value as DType)} is not in the list of allowed values: ${allowed}`,
      );
    }
    attrs[attr.name] = value;
  }
  return { name, op, attrs };
}

/** The dtype of the first input of that type. After a list of inputs, only the last has a known position. */
function inferredType(op: Op, attr: NamedAttr, inputs: readonly Tensor[]): DType | undefined {
  if (attr.type !== 'type') return undefined;
  let followsList = false;
  for (const [position, { typeAttr, countAttr, isRef }] of op.inputs.entries()) {
    if (typeAttr === attr.name && !isRef) {
      if (!followsList) return inputs[position]?.dtype;
      return position === op.inputs.length - 1 ? inputs.at(-1)?.dtype : undefined;
    }
    followsList ||= Boolean(countAttr) || op.attrs.some(({ name, type }) => name === typeAttr && type === 'list(type)');
  }
  return undefined;
}

function readAttr(name: string, op: Op, attr: NamedAttr, given: AttrValue | undefined): unknown {
  if (given === undefined) {
    if (attr.fallback) return attr.fallback.value;
    if (attr.type === 'list(type)' && op.outputs.some(({ typeAttr }) => typeAttr === attr.name)) {
      throw invalid(`Unable to find type_list_attr ${attr.name} for Op: ${name}`);
    }

    throw invalid(`NodeDef missing attr '${attr.name}' from ${describeOp(name, op)}; NodeDef: {{node ${name}}}`);
  }
  try {
    const value = attr.read(given);
    if (value !== undefined) return value;
    throw invalid(
      `AttrValue had ${given.value ? `a value in '${given.value}'` : 'no value'} when '${attr.type}' expected`,
    );
  } catch (error) {
    throw invalid(`${toStatus(error).message}\n\t for attr '${attr.name}' of ${name}`);
  }
}

/** The dtype of each tensor in `args`, which are some of the kernel's inputs or outputs. `any` gives none. */
export function dtypesOf({ attrs }: Pick<Kernel, 'attrs'>, args: readonly Arg[]): (DType | undefined)[] {
  return args.flatMap(({ dtype, typeAttr, countAttr, isRef }) => {
    const dtypes = isRef ? RESOURCE : (dtype ?? (attrs[typeAttr!] as DType | DType[]));
    if (countAttr === undefined) return dtypes;
    const length = Number(attrs[countAttr]);
    if (length < 0 || length > MAX_NODES) throw invalid(`Value for attr '${countAttr}' of ${length} is out of range.`);
    return new Array<DType>(length).fill(dtypes as DType);
  });
}

export function checkInputs(kernel: Kernel, inputs: readonly Tensor[]): void {
  const { name, op } = kernel;
  if (op.inputs.length === 0 && inputs.length === 0) return;
  const dtypes = dtypesOf(kernel, op.inputs);
  if (dtypes.length !== inputs.length) {
    throw invalid(
      `NodeDef expected inputs '${dtypes.map((dtype) => dtype && cppName(dtype)).join(', ')}' do not match ${inputs.length} inputs specified; ` +
        `${describeOp(name, op)}; NodeDef: {{node ${name}}}`,
    );
  }
  const wrong = inputs.findIndex(({ dtype }, index) => dtype !== (dtypes[index] ?? dtype));
  if (wrong < 0) return;
  throw invalid(
    `cannot compute ${name} as input #${wrong}(zero-based) was expected to be a ${cppName(dtypes[wrong]!)} tensor ` +
      `but is a ${cppName(inputs[wrong]!.dtype)} tensor`,
  );
}

/** In the form that TensorFlow's errors use. */
function describeOp(name: string, { inputs, outputs, attrs, stateful }: Op): string {
  const list = (args: readonly Arg[]) => args.map((arg) => `${arg.name}:${arg.type}`).join(', ');
  const describe = ({ name, type, fallback, allowed }: NamedAttr) =>
    `; attr=${name}:${type}` +
    (fallback ? `,default=${fallback.text}` : '') +
    (allowed ? `,allowed=[${allowed.map(({ id }) => enumName(DataType, id)).join(', ')}]` : '');
  const described = attrs.filter((each) => !each.name.startsWith('_')).map(describe);
  const state = stateful ? '; is_stateful=true' : '';
  return `Op<name=${name}; signature=${list(inputs)} -> ${list(outputs)}${described.join('')}${state}>`;
}
