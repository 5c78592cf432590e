// Summary and Event messages as TensorBoard reads them. An event file is a TFRecord file of Events.
import { hostname } from 'node:os';
import { codec, type Init } from '../../schema/codec.ts';
import type { Event, HistogramProto, Summary } from '../../schema/generated/messages.ts';
import { forEachBlock } from '../core/blocks.ts';
import { dtypeByName } from '../core/dtype.ts';
import { fromElements } from '../core/elements.ts';
import type { Tensor } from '../core/tensor.ts';
import { toTensorProto } from './tensor-proto/tensor-proto.ts';

const SUMMARY = codec('tensorflow.Summary');
const METADATA = codec('tensorflow.SummaryMetadata');
const EVENT = codec('tensorflow.Event');
const HISTOGRAM = codec('tensorflow.HistogramProto');

/** One tagged value of a Summary. */
export type SummaryValue = Init<Summary['value'][number]>;

export function scalarValue(tag: string, value: number): SummaryValue {
  return { tag, simpleValue: value };
}

/** A histogram of the finite elements of a numeric tensor, in the buckets of TensorFlow's HistogramSummary. */
export function histogramValue(tag: string, tensor: Tensor): SummaryValue {
  return { tag, histo: histogramOf(tensor) };
}

/** `metadata` is a serialized SummaryMetadata, which names the plugin that shows the tensor. */
export function tensorValue(tag: string, tensor: Tensor, metadata: Uint8Array): SummaryValue {
  return { tag, tensor: toTensorProto(tensor), metadata: metadata.length > 0 ? METADATA.decode(metadata) : undefined };
}

export function encodeSummary(values: readonly SummaryValue[]): Uint8Array {
  return SUMMARY.encode({ value: values });
}

/** `wallTime` is in seconds since 1970, here and below. */
export function encodeSummaryEvent(
  wallTime: number,
  step: Init<Event['step']>,
  values: readonly SummaryValue[],
): Uint8Array {
  return EVENT.encode({ wallTime, step, summary: { value: values } });
}

/** The Event that opens an event file. */
export function encodeVersionEvent(wallTime: number): Uint8Array {
  return EVENT.encode({ wallTime, fileVersion: 'brain.Event:2', sourceMetadata: { writer: 'tfwire' } });
}

/** TensorBoard reads the files of a directory whose names hold `tfevents`, in the order of their names. */
export function eventFileName(wallTime: number, suffix = `.${process.pid}`): string {
  return `events.out.tfevents.${String(Math.floor(wallTime)).padStart(10, '0')}.${hostname()}${suffix}`;
}

let defaultLimits: Float64Array | undefined;

/** The upper ends of TensorFlow's buckets: each a tenth more than the last from 1e-12 to 1e20, and their negatives. */
function bucketLimits(): Float64Array {
  const positive: number[] = [];
  for (let limit = 1e-12; limit < 1e20; limit *= 1.1) positive.push(limit);
  positive.push(Number.MAX_VALUE);
  return Float64Array.from([...positive.map((limit) => -limit).reverse(), 0, ...positive]);
}

function histogramOf(tensor: Tensor): Init<HistogramProto> {
  defaultLimits ??= bucketLimits();
  const limits = defaultLimits;
  const counts = new Float64Array(limits.length);
  const totals = { min: Number.MAX_VALUE, max: -Number.MAX_VALUE, num: 0, sum: 0, sumSquares: 0 };
  forEachBlock(tensor, 0n, (block, length, weight) => {
    for (let at = 0; at < length; at++) {
      const value = block[at]!;
      if (!Number.isFinite(value)) continue;
      counts[firstAbove(limits, value)]! += weight;
      totals.min = Math.min(totals.min, value);
      totals.max = Math.max(totals.max, value);
      totals.num += weight;
      totals.sum += value * weight;
      totals.sumSquares += value * value * weight;
    }
  });
  // A run of empty buckets is written as one.
  const isKept = (_: number, index: number) => counts[index] !== 0 || counts[index + 1] !== 0;
  return { ...totals, bucketLimit: [...limits.filter(isKept)], bucket: [...counts.filter(isKept)] };
}

function firstAbove(limits: Float64Array, value: number): number {
  let low = 0;
  for (let high = limits.length - 1; low < high; ) {
    const middle = (low + high) >>> 1;
    if (limits[middle]! > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A serialized HistogramProto as TensorFlow 2 logs a histogram: a row of left edge, right edge and count a bucket. */
export function histogramTensor(proto: Uint8Array): Tensor {
  const { min, max, bucketLimit, bucket } = HISTOGRAM.decode(proto);
  const clamp = (edge: number) => Math.max(min, Math.min(max, edge));
  const rows = bucket.map((count, index) => [
    clamp(bucketLimit[index - 1] ?? min),
    clamp(bucketLimit[index] ?? max),
    count,
  ]);
  const used = rows.slice(Math.max(0, bucket.findIndex(Boolean)), bucket.findLastIndex(Boolean) + 1);
  return fromElements(dtypeByName('float64'), [used.length, 3], used.flat());
}
