import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { jsonLines, ROOT, tempDir, tfwire } from '../../support/cli.ts';
import { TENSORFLOW_ENV } from '../support/peers.ts';

/** Ops with a CPU kernel whose effect one call's outputs cannot show, by the program that holds them to TensorFlow's. */
const RUN_BY = {
  'ops/programs.py': `VarHandleOp VariableV2 Variable DestroyResourceOp Placeholder Print PrintV2 Timestamp
    SaveV2 RestoreV2 MergeV2Checkpoints SummaryWriter CreateSummaryFileWriter FlushSummaryWriter CloseSummaryWriter
    WriteSummary WriteScalarSummary WriteHistogramSummary WriteRawProtoSummary WriteGraphSummary ImportEvent
    OptionalFromValue OptionalNone OptionalHasValue OptionalGetValue IteratorGetNextSync IteratorToStringHandle
    IteratorFromStringHandleV2 RefIdentity RefEnter RefNextIteration RefExit RefSwitch RefMerge`,
  'programs/control_flow.py': `PartitionedCall StatefulPartitionedCall If StatelessIf Case StatelessCase While
    StatelessWhile Enter Exit Switch Merge _SwitchN LoopCond _Send _HostSend _Recv _HostRecv IteratorV2 OneShotIterator
    IteratorGetNextAsOptional ReduceDataset TensorArrayV3 TensorArrayGradV3 TensorArrayReadV3 TensorArrayWriteV3
    TensorArrayGatherV3 TensorArrayScatterV3 TensorArrayConcatV3 TensorArraySplitV3 TensorArraySizeV3 StackV2
    StackPushV2 StackPopV2`,
  'programs/tpu_programs.py': 'XlaReplicaId',
  'ops/containers.py': `EmptyTensorList TensorListReserve TensorListFromTensor TensorListSetItem TensorListGetItem
    TensorListPushBack TensorListPopBack TensorListStack TensorListLength TensorListElementShape TensorListSplit
    TensorListScatterV2 TensorListScatterIntoExistingList TensorListResize TensorListGather TensorListConcatV2
    TensorDataset TensorSliceDataset RangeDataset MapDataset ParallelMapDatasetV2 FilterDataset TakeWhileDataset
    FlatMapDataset InterleaveDataset ParallelInterleaveDatasetV4 UnbatchDataset ConcatenateDataset CacheDataset
    CacheDatasetV2 RepeatDataset TakeDataset SkipDataset ShardDataset BatchDatasetV2 ParallelBatchDataset
    MapAndBatchDataset PaddedBatchDatasetV2 ZipDataset ShuffleDataset ShuffleDatasetV3 ShuffleAndRepeatDataset
    RewriteDataset PrefetchDataset OptionsDataset GetOptions DummySeedGenerator DummyMemoryCache DatasetCardinality
    AnonymousIteratorV3 MakeIterator IteratorGetNext`,
};

const opsOf = (program) => RUN_BY[program].split(/\s+/);

export const RUN_BY_PROGRAMS = Object.keys(RUN_BY).flatMap(opsOf);

/** Runs one of those programs, and checks in the call log that each of its ops was in a call that succeeded. */
export async function runProgram(program, flags, python, ...args) {
  const log = join(tempDir(), 'log.jsonl');
  const env = { ...TENSORFLOW_ENV, NODE: process.execPath, TFWIRE: join(ROOT, 'bin/tfwire.js'), LOG: log };
  const script = '"$@" && "$NODE" "$TFWIRE" sim log --format json > "$LOG"';
  const command = ['sh', '-c', script, 'sh', python, '-B', join(ROOT, 'test/interop', program), ...args];
  const result = await tfwire(['sim', 'run', ...flags, '--', ...command], { env });
  expect(result.status, result.stderr).toBe(0);
  // A Placeholder that runs can only fail.
  const opsRunBy = ({ status, ops }) => ops.filter((op) => status === 'OK' || op === 'Placeholder');
  const run = new Set(jsonLines(readFileSync(log, 'utf8')).flatMap(opsRunBy));
  expect(opsOf(program).filter((op) => !run.has(op))).toEqual([]);
  return result;
}
