import { existsSync } from 'node:fs';
import { TfwireError, within } from '../../../base/error.ts';
import { inputOf } from '../../../input/source.ts';
import { readTensors, type TensorSource } from '../../../input/tensors.ts';
import { parseMessage } from '../../../proto/encode/parse-message.ts';
import { codec, type Init } from '../../../schema/codec.ts';
import type { Operation_Input } from '../../../schema/generated/messages.ts';
import { dtypeById, dtypeByName } from '../../../tensor/core/dtype.ts';
import { parseShape } from '../../../tensor/core/spec.ts';
import { fromStrings, type Tensor } from '../../../tensor/core/tensor.ts';
import { parseTensorValues } from '../../../tensor/formats/printed/parse-values.ts';
import { toTensorProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { openInput } from '../../io/input.ts';
import { notice } from '../../io/notice.ts';
import { parseHandleKey } from '../handle/key.ts';

const HANDLE = codec('tensorflow.eager.RemoteTensorHandle');

/** What begins like `DTYPE:` or `DTYPE=` and is not: a TensorProto's text, `loss=np.float32(2)`, and padded base64. */
const PASTED = /^(dtype:|[\w.]+=([\w.]+\(|=?$))/;

/** Reads one `--input`. Plain values get the dtype `dtypeId` when the op or its attrs call for one. */
export async function parseInput(text: string, dtypeId: number | null | undefined): Promise<Init<Operation_Input>> {
  if (/^-?\d+:\d+$/.test(text)) return { remoteHandle: parseHandleKey(text) };
  if (/^\d+$/.test(text)) {
    throw new TfwireError('usage', `--input ${text} could be a handle or a number`, {
      hint: `write ${text}:0 for the output of op ${text}, or int32:${text} for the number`,
    });
  }
  if (/^\s*(\{|#|op_id:)/.test(text) && /"?(opId|op_id)"?\s*:/.test(text)) {
    return { remoteHandle: within('--input', () => HANDLE.decode(parseMessage(HANDLE.type, text))) };
  }
  return { tensor: toTensorProto(await readTensorArgument(text, dtypeId)) };
}

/** A tensor on the command line: `[1,2]`, `float32:3`, `int64[2,2]:0`, `string:@FILE`, tensor JSON or a file. */
export async function readTensorArgument(text: string, dtypeId: number | null | undefined): Promise<Tensor> {
  if (text === '-' || existsSync(text)) return onlyTensor(text, text === '-' ? openInput(text) : text);
  if (text.trimStart().startsWith('{')) return onlyTensor(text, inputOf('--input', text));
  const [, name, shape, values = ''] = /^([A-Za-z][\w.]*)(\[[\d,\s]*\])?[:=](.*)$/s.exec(text) ?? [];
  if (name === undefined && /^[\w./-]*[./][A-Za-z]\w*$/.test(text)) return onlyTensor(text, text);
  try {
    return within(`"${text.slice(0, 40)}"`, () => {
      if (name === undefined) return parseTensorValues(text, dtypeById(dtypeId ?? 0));
      const dtype = dtypeByName(name);
      if (dtype.kind === 'string' && !/^(b?["']|\[)/.test(values)) {
        return fromStrings([], [values.startsWith('@') ? openInput(values.slice(1)).readAll() : Buffer.from(values)]);
      }
      return parseTensorValues(values, dtype, shape === undefined ? undefined : parseShape(shape));
    });
  } catch (error) {
    // To the reader of pasted logs, a mistyped `flaot32:[1]` is values after a label, and would lose its dtype.
    if (name !== undefined && !PASTED.test(text)) throw error;
    return onlyTensor(text, inputOf('--input', text)).catch(() => Promise.reject(error));
  }
}

async function onlyTensor(name: string, source: TensorSource): Promise<Tensor> {
  const tensors: Tensor[] = [];
  for await (const { tensor } of readTensors([source], { notify: notice })) if (tensors.push(tensor) > 1) break;
  if (tensors.length === 1) return tensors[0]!;
  throw new TfwireError('input', `${name} holds several tensors, where one is wanted`, {
    hint: '`tfwire tensor show --name NAME --format npy -o FILE` saves one of them',
  });
}
