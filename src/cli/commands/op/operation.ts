import type Long from 'long';
import { TfwireError } from '../../../base/error.ts';
import { refuseReplacedBytes } from '../../../base/unicode.ts';
import { readOneMessage } from '../../../input/messages.ts';
import { codec } from '../../../schema/codec.ts';
import type { Operation } from '../../../schema/generated/messages.ts';
import { opNameIn } from '../../../schema/spellings.ts';
import { OPS } from '../../../sim/runtime/ops/table.ts';
import { openInput } from '../../io/input.ts';
import { notice } from '../../io/notice.ts';
import { parseAttrs } from './attrs.ts';
import { parseInput } from './inputs.ts';

const OPERATION = codec('tensorflow.eager.Operation');

export interface OperationFlags {
  file?: string;
  input?: string[];
  attr?: string[];
  device?: string;
  after?: Long[];
}

/** The Operation in `--file`, with the flags added to it. Its id is 0 unless the file gives one. */
export async function buildOperation(nameGiven: string | undefined, flags: OperationFlags): Promise<Operation> {
  const base = OPERATION.decode(
    flags.file === undefined
      ? new Uint8Array()
      : await readOneMessage(openInput(flags.file), { type: OPERATION.type, notify: notice }),
  );
  const name = nameGiven === undefined ? base.name : opNameIn(nameGiven);
  if (name === '') {
    throw new TfwireError('usage', 'no op to run', {
      hint: 'name one of `tfwire schema ops`, or give --file an Operation that has a name',
    });
  }
  for (const text of flags.input ?? []) refuseReplacedBytes(text, '--input');
  for (const text of flags.attr ?? []) refuseReplacedBytes(text, '--attr');
  const op = OPS.get(name);
  const attrs = { ...base.attrs, ...(await parseAttrs(op, flags.attr ?? [])) };
  const opInputs: Awaited<ReturnType<typeof parseInput>>[] = [...base.opInputs];
  for (const text of flags.input ?? []) {
    const arg = op?.inputs[opInputs.length];
    opInputs.push(await parseInput(text, arg?.dtype?.id ?? attrs[arg?.typeAttr ?? '']?.type));
  }
  // As TensorFlow's Python does, fill in a list of dtypes that the inputs already tell.
  const listAttr = op?.attrs.find(({ name, type }) => type === 'list(type)' && name === op.inputs[0]?.typeAttr);
  const dtypes = opInputs.map(({ tensor, remoteHandle }) => (tensor ?? remoteHandle)?.dtype ?? 0);
  if (listAttr && !dtypes.includes(0)) attrs[listAttr.name] ??= { list: { type: dtypes } };

  const controlOpIds = [...base.controlOpIds, ...(flags.after ?? [])];
  return OPERATION.decode(
    OPERATION.encode({ ...base, name, attrs, opInputs, controlOpIds, device: flags.device ?? base.device }),
  );
}
