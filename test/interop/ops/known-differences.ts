// Calls on which a simulated worker and TensorFlow 2.19's CPU kernels rightly differ. docs/ops.md lists them for users.
import { Code } from '../../../src/rpc/status.ts';
import { elementsOf } from '../../../src/tensor/core/elements.ts';
import { tensorsIn } from '../../sim/runtime/ops/replay.ts';

const isRefusal = (difference) => /^INVALID_ARGUMENT.*, not OK/s.test(difference);
const isValue = (difference) => difference.startsWith('output');
const isEmpty = ({ shape }) => shape.includes(0);
const hasNonFinite = (tensor) => /float|complex/.test(tensor.dtype.kind) && !elementsOf(tensor).every(Number.isFinite);

/** The reason, the ops, and a test of the call's inputs, the difference and TensorFlow's status code. */
const KNOWN = [
  ['TensorFlow reads an int16 axis as an int32', /^ArgMax$/, ([, axis]) => axis.dtype.name === 'int16'],
  [
    'TensorFlow rounds every integer to 0',
    /^Round$/,
    ([x], difference) => x.dtype.kind === 'int' && isValue(difference),
  ],
  [
    'TensorFlow leaves its result uninitialised when there are no indices',
    /^SparseSegment.*Grad$/,
    ([, indices], difference) => isEmpty(indices) && isValue(difference),
  ],
  [
    'TensorFlow reports a division by zero as its own bug',
    /^(Mod|TruncateMod|TruncateDiv)$/,
    (_, difference, code) => code === Code.INTERNAL && difference.includes('division by zero'),
  ],
  [
    "What comes of a NaN or an infinity depends on the order of TensorFlow's arithmetic",
    /(Scatter|Segment)(Max|Min)$|Apply|^(ClipByValue|TopKV2)$|Fused|^_Mkl/,
    (inputs, difference, _, outputs) => [...inputs, ...outputs].some(hasNonFinite) && isValue(difference),
  ],
  [
    'The mean of no complex numbers is NaN here, as that of no floats is in both',
    /^Mean$/,
    ([x], difference) => x.dtype.kind === 'complex' && isEmpty(x) && isValue(difference),
  ],
  [
    'TensorFlow skips its checks when the result is empty',
    /./,
    (_, difference, __, outputs) => isRefusal(difference) && outputs.some(isEmpty),
  ],
  [
    'TensorFlow does not check these inputs, and reads other elements than were meant',
    /^(_FusedMatMul|Bincount|BroadcastGradientArgs|ResourceGather|ResourceScatter\w+|\w*SparseApply\w+|SparseReshape|SparseSegment\w+GradV2)$/,
    (_, difference) => isRefusal(difference),
  ],
  [
    'TensorFlow prints a complex number as ?, and an empty tensor as a part of its brackets',
    /^(Assert|StringFormat)$/,
    (inputs, difference) =>
      /^(output|INVALID_ARGUMENT: assertion)/.test(difference) &&
      inputs.some((x) => isEmpty(x) || x.dtype.kind === 'complex'),
  ],
  [
    'TensorFlow joins strings that are scattered to one place, and here the op takes none',
    /^ScatterNd$/,
    ([, updates]) => updates.dtype.name === 'string',
  ],
  [
    "A graph's shape inference takes a vector as one index, where TensorFlow's kernel takes it as a list of them",
    /^ScatterNd(Update|Add|Sub)$/,
    ([, indices], difference) => indices.shape.length === 1 && difference.startsWith('OK, not INVALID_ARGUMENT'),
  ],
  [
    'TensorFlow does not run an op that has no outputs',
    /^Unpack$/,
    (_, difference, __, outputs) => isRefusal(difference) && outputs.length === 0,
  ],
  [
    'The op has no CPU kernel for this dtype or layout, and here it runs',
    /^(FusedBatchNormGradV3|Snapshot|Tile|Where|\w*SparseApplyRMSProp)$/,
    (_, difference) =>
      /not (NOT_FOUND Could not find device|UNIMPLEMENTED .*(TileOp|WhereOp)|.*No OpKernel|.*only support NHWC)/s.test(
        difference,
      ),
  ],
];

export function knownDifference(call, difference) {
  const [inputs, outputs] = [tensorsIn(call.inputs.map(({ tensor }) => tensor)), tensorsIn(call.outputs ?? [])];
  return KNOWN.find(([, ops, applies]) => ops.test(call.op) && applies(inputs, difference, call.code, outputs))?.[0];
}
