// The formats that need nothing from earlier items.
import { writeWhole } from '../../../base/digits.ts';
import { NO_COLOR } from '../../../base/palette.ts';
import { printable, printableJson } from '../../../base/text.ts';
import { frameTfRecord } from '../../../input/frames/tfrecord.ts';
import { contentOf } from '../../../tensor/core/tensor.ts';
import { summaryShowsAll, writeSummary } from '../../../tensor/display/summary.ts';
import type { FormatOptions } from '../../../tensor/display/values.ts';
import { formatValues } from '../../../tensor/display/values.ts';
import { writeTensorJson } from '../../../tensor/formats/json/write-json.ts';
import { encodeTensor } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { padEnd, widthOfText } from './cells.ts';
import type { ItemEncoder } from './stream-writer.ts';

const RULE_WIDTH = 77;
const INDENT = '  ';

export function prettyEncoder(options: FormatOptions): ItemEncoder {
  const { faint, strong } = options.palette ?? NO_COLOR;
  const labelsOf = labeller(options);
  return ({ worker, device, seq, tensors, names }, out) => {
    const title = `worker ${worker}  device ${device}  seq ${seq}`;
    out.text(`${strong(title)} ${faint('─'.repeat(RULE_WIDTH - title.length))}\n`);
    const labels = labelsOf(names);
    tensors.forEach((tensor, index) => {
      out.text(INDENT + (labels[index] ?? ''));
      writeSummary(tensor, out, options);
      out.text('\n');
      if (!summaryShowsAll(tensor)) out.write(`${formatValues(tensor, options).replace(/^(?=.)/gm, INDENT)}\n`);
    });
    out.text('\n');
  };
}

export function summaryEncoder(options: FormatOptions): ItemEncoder {
  const { faint } = options.palette ?? NO_COLOR;
  const labelsOf = labeller(options);
  return ({ worker, device, seq, tensors, names }, out) => {
    const source = faint(`w${worker} d${device} #${seq}`);
    const labels = labelsOf(names);
    tensors.forEach((tensor, index) => {
      out.text(`${source}  ${labels[index] ?? ''}`);
      writeSummary(tensor, out, options);
      out.text('\n');
    });
  };
}

export function jsonEncoder(): ItemEncoder {
  const namesKey = forLatestNames((names) => (names ? `,"names":${printableJson(names)}` : ''));
  return ({ worker, device, seq, tensors, names }, out) => {
    out.text(`{"worker":${worker},"device":${device},"seq":`);
    writeWhole(out, seq);
    out.text(namesKey(names));
    out.text(',"tensors":[');
    for (let index = 0; index < tensors.length; index++) {
      if (index > 0) out.text(',');
      writeTensorJson(tensors[index]!, out);
    }
    out.text(']}\n');
  };
}

export function rawEncoder(): ItemEncoder {
  return ({ tensors }, out) => {
    for (const tensor of tensors) out.write(contentOf(tensor));
  };
}

export function tfrecordEncoder(): ItemEncoder {
  return ({ tensors }, out) => {
    for (const tensor of tensors) for (const part of frameTfRecord(encodeTensor(tensor))) out.write(part);
  };
}

/** The names of an item as they stand before its tensors, all of one width. */
function labeller({ palette = NO_COLOR }: FormatOptions): (names: readonly string[] | undefined) => string[] {
  return forLatestNames((names = []) => {
    const shown = names.map(printable);
    const width = Math.max(0, ...shown.map(widthOfText));
    return shown.map((name) => padEnd(palette.name(name), width + 2));
  });
}

/** The items of a batch share one list of names, so what follows from it is worked out once. */
function forLatestNames<T>(derive: (names: readonly string[] | undefined) => T): typeof derive {
  let latest = { names: undefined as readonly string[] | undefined, value: derive(undefined) };
  return (names) => {
    if (names !== latest.names) latest = { names, value: derive(names) };
    return latest.value;
  };
}
