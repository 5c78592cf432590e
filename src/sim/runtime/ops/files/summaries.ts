import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Long from 'long';
import { frameTfRecord } from '../../../../input/frames/tfrecord.ts';
import { codec } from '../../../../schema/codec.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { bytesAt, fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import {
  encodeSummary,
  encodeSummaryEvent,
  encodeVersionEvent,
  eventFileName,
  histogramValue,
  type SummaryValue,
  scalarValue,
  tensorValue,
} from '../../../../tensor/formats/summary.ts';
import { invalid } from '../../errors.ts';
import { DEFAULT_CONTAINER, NO_SHARED_NAME, resourceOf } from '../../state/resource.ts';
import { type Resource, resourceHandle } from '../../state/resources.ts';
import { attr } from '../attrs.ts';
import { type AttrsOf, type Inputs, op, STATEFUL } from '../compute/kit/define.ts';
import { ANY_TYPE, BOOL, FLOAT32, REAL_TYPE, REALS } from '../compute/kit/dtypes.ts';
import {
  bytesOf,
  checkRank,
  checkSize,
  numbersOf,
  scalarOf,
  textOf,
  textsOf,
  valuesOf,
} from '../compute/kit/values.ts';
import { NOT_FOUND, ON_RESOURCE } from '../compute/kit/variable.ts';
import type { Environment, Op } from '../op.ts';
import { Storage, withFileErrors } from './storage.ts';

const SUMMARY = codec('tensorflow.Summary');
const EVENT = codec('tensorflow.Event');

const nowInSeconds = () => Date.now() / 1000;

/** Workers in one process may start files in one directory in the same second. */
let eventFileCount = 0;

/** An event file. Each event goes to it at once, so a worker that is killed loses none. */
class EventWriter implements Resource {
  private readonly fd: number;

  constructor(storage: Storage, directory: string, suffix: string) {
    const name = eventFileName(
      nowInSeconds(),
      `.${process.pid}.${eventFileCount++}${suffix.replace(/^(?=[^.])/, '.')}`,
    );
    const path = storage.locate(`${directory || '.'}/${name}`);
    mkdirSync(dirname(path), { recursive: true });
    this.fd = openSync(path, 'wx');
    this.write(encodeVersionEvent(nowInSeconds()));
  }

  write(event: Uint8Array): void {
    withFileErrors(() => writeFileSync(this.fd, Buffer.concat(frameTfRecord(event))));
  }

  close(): void {
    closeSync(this.fd);
  }
}

function writerOf(env: Environment, writer: Tensor): EventWriter {
  const found = env.resources.get(resourceOf(writer), EventWriter);
  if (!found) throw NOT_FOUND(resourceOf(writer));
  return found;
}

/** An op that writes the event which `encode` makes of the inputs after the writer. */
function writing<Values>(
  what: string,
  args: string,
  attrs: AttrsOf<Values>,
  encode: (inputs: Inputs) => Uint8Array,
): Op {
  return op(
    `Writes ${what} to an event file`,
    `writer: resource, ${args} ->`,
    attrs,
    (inputs, _, { env }) => {
      writerOf(env, inputs[0]).write(encode(inputs));
      return [];
    },
    ON_RESOURCE,
  );
}

function stepOf(step: Tensor): Long {
  return Long.fromString(String(valuesOf(checkRank(step, 'step', 0))[0]));
}

const summaryEvent = (step: Tensor, values: readonly SummaryValue[]) =>
  encodeSummaryEvent(nowInSeconds(), stepOf(step), values);
const summaryTensor = (values: readonly SummaryValue[]) => fromStrings([], [encodeSummary(values)]);

function parsed<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch {
    throw invalid(`Could not parse ${what}`);
  }
}

function valuesIn(summaries: Tensor): SummaryValue[] {
  return bytesOf(summaries).flatMap((bytes) => parsed('one of the summary inputs', () => SUMMARY.decode(bytes).value));
}

function histogram(tag: Tensor, values: Tensor): SummaryValue {
  const name = textOf(tag, 'tag');
  const odd = numbersOf(values).find((value) => !Number.isFinite(value));
  if (odd !== undefined) throw invalid(`${Number.isNaN(odd) ? 'Nan' : 'Infinity'} in summary histogram for: ${name}`);
  return histogramValue(name, values);
}

function taggedTensor(tag: Tensor, tensor: Tensor, metadata: Tensor): SummaryValue {
  checkSize(tensor.dtype, tensor.shape);
  const [name, bytes] = [textOf(tag, 'tag'), bytesAt(checkRank(metadata, 'metadata', 0), 0)];
  return parsed(`the metadata of summary ${name}`, () => tensorValue(name, tensor, bytes));
}

export const SUMMARY_OPS: Record<string, Op> = {
  ScalarSummary: op(
    'A serialized Summary of numbers',
    'tags: string, values: T -> summary: string',
    { T: REAL_TYPE },
    ([tags, values]) => {
      if (!sameShape(tags.shape, values.shape))
        throw invalid(
          `tags and values are not the same shape: ${formatShape(tags.shape)} != ${formatShape(values.shape)}`,
        );
      const numbers = numbersOf(values);
      return summaryTensor(textsOf(tags).map((tag, at) => scalarValue(tag, numbers[at]!)));
    },
  ),

  HistogramSummary: op(
    'A serialized Summary of a histogram',
    'tag: string, values: T -> summary: string',
    { T: attr.type(REALS, FLOAT32) },
    ([tag, values]) => summaryTensor([histogram(tag, values)]),
  ),

  TensorSummaryV2: op(
    'A serialized Summary of a tensor',
    'tag: string, tensor: T, serialized_summary_metadata: string -> summary: string',
    { T: ANY_TYPE },
    ([tag, tensor, metadata]) => summaryTensor([taggedTensor(tag, tensor, metadata)]),
  ),

  MergeSummary: op(
    'Joins serialized Summaries',
    'inputs: N*string -> summary: string',
    { N: attr.count(1) },
    (inputs) => {
      const values = inputs.flatMap(valuesIn);
      const tags = new Set<unknown>();
      for (const { tag } of values) {
        if (tag && tags.has(tag)) throw invalid(`Duplicate tag ${tag} found in summary inputs`);
        tags.add(tag);
      }
      return summaryTensor(values);
    },
  ),

  SummaryWriter: op(
    'Gives a handle to a summary writer',
    '-> writer: resource',
    { shared_name: attr.string(''), container: attr.string('') },
    (_, { shared_name, container }, { device, env }) =>
      resourceHandle(
        device,
        container || DEFAULT_CONTAINER,
        shared_name === NO_SHARED_NAME ? env.resources.uniqueName('_AnonymousWriter') : shared_name,
      ),
    STATEFUL,
  ),

  CreateSummaryFileWriter: op(
    'Starts an event file below --storage, unless the writer has one',
    'writer: resource, logdir: string, max_queue: int32, flush_millis: int32, filename_suffix: string ->',
    {},
    ([writer, logdir, , , suffix], _, { env }) => {
      if (env.resources.get(resourceOf(writer), EventWriter)) return [];
      const create = () =>
        new EventWriter(new Storage(env.storage), textOf(logdir, 'logdir'), textOf(suffix, 'filename_suffix'));
      env.resources.set(resourceOf(writer), withFileErrors(create));
      return [];
    },
    ON_RESOURCE,
  ),

  FlushSummaryWriter: op(
    'Checks that a writer exists; no event waits here',
    'writer: resource ->',
    {},
    ([writer], _, { env }) => {
      writerOf(env, writer);
      return [];
    },
    ON_RESOURCE,
  ),

  CloseSummaryWriter: op(
    'Closes an event file',
    'writer: resource ->',
    {},
    ([writer], _, { env }) => {
      writerOf(env, writer);
      env.resources.delete(resourceOf(writer));
      return [];
    },
    ON_RESOURCE,
  ),

  WriteSummary: writing(
    'a tensor',
    'step: int64, tensor: T, tag: string, summary_metadata: string',
    { T: ANY_TYPE },
    ([, step, tensor, tag, metadata]) => summaryEvent(step, [taggedTensor(tag, tensor, metadata)]),
  ),
  WriteScalarSummary: writing(
    'a number',
    'step: int64, tag: string, value: T',
    { T: REAL_TYPE },
    ([, step, tag, value]) => summaryEvent(step, [scalarValue(textOf(tag, 'tag'), scalarOf(value, 'value'))]),
  ),
  WriteHistogramSummary: writing(
    'a histogram',
    'step: int64, tag: string, values: T',
    { T: attr.type([...REALS, BOOL], FLOAT32) },
    ([, step, tag, values]) => summaryEvent(step, [histogram(tag, values)]),
  ),
  WriteRawProtoSummary: writing('serialized Summaries', 'step: int64, tensor: string', {}, ([, step, summaries]) =>
    summaryEvent(step, valuesIn(summaries)),
  ),
  WriteGraphSummary: writing('a serialized GraphDef', 'step: int64, tensor: string', {}, ([, step, graph]) =>
    EVENT.encode({ wallTime: nowInSeconds(), step: stepOf(step), graphDef: bytesAt(checkRank(graph, 'tensor', 0), 0) }),
  ),
  ImportEvent: writing('a serialized Event', 'event: string', {}, ([, event]) => {
    const bytes = bytesAt(checkRank(event, 'event', 0), 0);
    parsed('the event', () => EVENT.decode(bytes));
    return bytes;
  }),
};
