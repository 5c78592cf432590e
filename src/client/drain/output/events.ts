import Long from 'long';
import { frameTfRecord } from '../../../input/frames/tfrecord.ts';
import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { elementReader, fromElements } from '../../../tensor/core/elements.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import {
  encodeSummaryEvent,
  encodeVersionEvent,
  histogramValue,
  type SummaryValue,
  scalarValue,
} from '../../../tensor/formats/summary.ts';
import { namesOf, stepIndexOf } from './cells.ts';
import type { ItemEncoder } from './stream-writer.ts';

/** One core's event file for TensorBoard: an Event an item, at the item's own step if it has one and else at its seq. */
export function eventsEncoder(): ItemEncoder {
  let hasVersion = false;
  return (item, out) => {
    const wallTime = Date.now() / 1000;
    const names = namesOf(item);
    const stepIndex = stepIndexOf(item);
    const step = stepIndex < 0 ? item.seq : Long.fromString(String(elementReader(item.tensors[stepIndex]!)(0)));
    const values = item.tensors.flatMap((tensor, index) =>
      index === stepIndex ? [] : valuesOf(names[index]!, tensor),
    );
    const events = [...(hasVersion ? [] : [encodeVersionEvent(wallTime)]), encodeSummaryEvent(wallTime, step, values)];
    hasVersion = true;
    for (const part of events.flatMap(frameTfRecord)) out.write(part);
  };
}

function valuesOf(tag: string, tensor: Tensor): SummaryValue[] {
  const length = elementCount(tensor.shape);
  const read = elementReader(tensor);
  if (tensor.dtype.kind === 'complex') {
    return ['real', 'imag'].flatMap((part, lane) => {
      const values = Float64Array.from({ length }, (_, index) => read(index, lane) as number);
      return valuesOf(`${tag}/${part}`, fromElements(dtypeByName('float64'), tensor.shape, values));
    });
  }
  if (length === 0) return [];
  return [length === 1 ? scalarValue(tag, Number(read(0))) : histogramValue(tag, tensor)];
}
