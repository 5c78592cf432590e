// An eager reply gives the shapes of an op's outputs and not their dtypes, which follow from the op and its attrs.
import { DataType, type Operation } from '../schema/generated/messages.ts';

/** Ops by the attr that names their outputs' dtypes, or by the dtype that they always give. */
export const OUTPUT_TYPE_RULES: Readonly<Record<string, string>> = {
  T: `Abs Add AddN AddV2 BatchMatMulV2 BiasAdd BiasAddGrad BroadcastTo Ceil ClipByValue ConcatV2 Conv2D Cos Cumsum Div
    DivNoNan Elu Exp ExpandDims Fill Floor FloorDiv FloorMod Identity IdentityN Log Log1p LogSoftmax MatMul Max Maximum
    Mean Min Minimum Mul Neg OneHot OnesLike Pack Pad Pow Prod RealDiv Reciprocal Relu Relu6 ReluGrad Reshape Round Rsqrt
    Select SelectV2 Sigmoid Sign Sin Slice Softmax Softplus Split SplitV Sqrt Square SquaredDifference Squeeze
    StopGradient StridedSlice Sub Sum Tanh Tile Transpose Unpack ZerosLike _EagerConst`,
  dtype: `Const OutfeedDequeue OutfeedDequeueV2 RandomStandardNormal RandomUniform ReadVariableOp ResourceGather
    StatelessRandomNormalV2 StatelessRandomUniformV2 TruncatedNormal`,
  dtypes: 'OutfeedDequeueTuple OutfeedDequeueTupleV2 RestoreV2',
  DstT: 'Cast',
  out_type: 'Shape ShapeN Size VariableShape',
  output_type: 'ArgMax ArgMin',
  output_types: 'IteratorGetNext',
  component_types: 'QueueDequeueV2',
  Tidx: 'Range',
  Tparams: 'GatherV2',
  Tout: 'PartitionedCall StatefulPartitionedCall',
  tensor_type: '_HostRecv _Recv',
  DT_BOOL: `All Any Equal Greater GreaterEqual IsFinite IsInf IsNan Less LessEqual LogicalAnd LogicalNot LogicalOr
    NotEqual VarIsInitializedOp`,
  DT_INT32: 'Rank',
  DT_RESOURCE: 'FIFOQueueV2 VarHandleOp',
  DT_STRING: 'ConfigureDistributedTPU WorkerHeartbeat',
};

const RULE_BY_OP = new Map(
  Object.entries(OUTPUT_TYPE_RULES).flatMap(([rule, ops]) => ops.split(/\s+/).map((op) => [op, rule] as const)),
);

/** DT_INVALID for an op that the table lacks: no dtype is better than a wrong one. */
export function outputType({ name, attrs, opInputs }: Operation, output: number): number {
  const rule = RULE_BY_OP.get(name);
  if (rule === undefined) return DataType.DT_INVALID;
  if (rule.startsWith('DT_')) return DataType[rule as keyof typeof DataType];
  const attr = attrs[rule];
  if (!attr && rule === 'T') {
    // A worker works out a missing T from the inputs.
    const [dtype, ...others] = new Set(opInputs.map(({ tensor }) => tensor?.dtype));
    if (dtype && others.length === 0) return dtype;
  }
  return (attr?.list ? attr.list.type[output] : attr?.type) ?? DataType.DT_INVALID;
}
