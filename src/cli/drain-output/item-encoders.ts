import { NO_COLOR } from '../../base/palette.ts';
import type { DrainedItem } from '../../client/drain/delivery.ts';
import { frameTfRecord } from '../../input/frames/tfrecord.ts';
import { contentOf, elementCount, type Tensor } from '../../tensor/core/tensor.ts';
import type { FormatOptions } from '../../tensor/display/format-options.ts';
import { formatSummary } from '../../tensor/display/summary.ts';
import { formatValues } from '../../tensor/display/values.ts';
import { writeTensorJson } from '../../tensor/formats/json/write-json.ts';
import { encodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';

const RULE_WIDTH = 77;
const INDENT = '  ';

/** The formats that make one stream of bytes. Each gives the bytes of one item. */
export const ITEM_ENCODERS = {
  pretty({ worker, device, seq, tensors }: DrainedItem, options: FormatOptions): Uint8Array {
    const { faint, strong } = options.palette ?? NO_COLOR;
    const title = `worker ${worker}  device ${device}  seq ${seq}`;
    const body = tensors.map((tensor) => prettyTensor(tensor, options).replace(/^(?=.)/gm, INDENT));
    return Buffer.from(`${strong(title)} ${faint('─'.repeat(RULE_WIDTH - title.length))}\n${body.join('\n')}\n\n`);
  },

  summary({ worker, device, seq, tensors }: DrainedItem, options: FormatOptions): Uint8Array {
    const source = (options.palette ?? NO_COLOR).faint(`w${worker} d${device} #${seq}`);
    return Buffer.from(tensors.map((tensor) => `${source}  ${formatSummary(tensor, options)}\n`).join(''));
  },

  json({ worker, device, seq, tensors }: DrainedItem): Uint8Array {
    const parts: Buffer[] = [];
    const sink = { write: (data: Uint8Array | string) => void parts.push(Buffer.from(data)) };
    sink.write(`{"worker":${worker},"device":${device},"seq":${seq},"tensors":[`);
    tensors.forEach((tensor, index) => {
      if (index > 0) sink.write(',');
      writeTensorJson(tensor, sink);
    });
    sink.write(']}\n');
    return Buffer.concat(parts);
  },

  raw: ({ tensors }: DrainedItem): Uint8Array =>
    tensors.length === 1 ? contentOf(tensors[0]!) : Buffer.concat(tensors.map(contentOf)),

  tfrecord: ({ tensors }: DrainedItem): Uint8Array =>
    Buffer.concat(tensors.flatMap((tensor) => frameTfRecord(encodeTensor(tensor)))),
};

/** The summary of a lone value already shows it. */
function prettyTensor(tensor: Tensor, options: FormatOptions): string {
  const summary = formatSummary(tensor, options);
  return elementCount(tensor.shape) > 1 ? `${summary}\n${formatValues(tensor, options)}` : summary;
}
