import { printable } from '../../../base/text.ts';
import type { Outcomes } from '../../../client/each-worker.ts';
import { createPrinter, type Format } from '../../../proto/print/printer.ts';
import { codec } from '../../../schema/codec.ts';
import type { HandleInfo } from '../../../schema/generated/messages.ts';
import { dtypeById } from '../../../tensor/core/dtype.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { shapeFromProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { standardOutput, withOutput } from '../../io/output.ts';
import { type DisplayOptions, tensorWriter } from '../tensor/formats.ts';
import { formatHandleKey } from './key.ts';

const HANDLE = codec('tensorflow.eager.RemoteTensorHandle');

export function specOf({ handle, shape }: HandleInfo): string {
  return formatSpec({ dtype: dtypeById(handle!.dtype)!, shape: shapeFromProto(shape) });
}

/** Prints each handle as a RemoteTensorHandle, under a comment that gives the name to use for it. */
export function printHandles(results: Outcomes<HandleInfo[]>['results'], format: Format): void {
  const output = standardOutput();
  const { palette } = output;
  const printer = createPrinter(HANDLE.type, { format, palette, defaults: format === 'json' }, output);
  for (const { worker, value } of results) {
    for (const info of value) {
      const heading = `# ${formatHandleKey(info.handle!)} on worker ${worker.index}: ${specOf(info)} from ${printable(info.op)}`;
      if (format !== 'json') printer.write(`${palette.faint(heading)}\n`);
      printer.print(HANDLE.encode(info.handle!));
    }
  }
  printer.flush();
}

type ValuePrinter = (results: Outcomes<Tensor[]>['results']) => void;

/** Opens the output before `fetch` runs, so that a bad path costs no value. They print as in `tensor show`. */
export function withValuePrinter(
  options: DisplayOptions & { output?: string },
  fetch: (print: ValuePrinter) => Promise<void>,
): Promise<void> {
  const binaryHint = options.format === 'raw' || options.format === 'npy' ? 'write a file with -o' : undefined;
  return withOutput({ path: options.output, binaryHint }, async (output) => {
    const write = await tensorWriter(options, output.palette, output);
    await fetch((results) => {
      for (const { worker, value } of results) {
        if (results.length > 1 && options.format === 'pretty')
          output.write(`${output.palette.faint(`# worker ${worker.index}`)}\n`);
        for (const tensor of value) write(tensor);
      }
    });
  });
}
