// Works out which form one input has, and hands it to the reader of that form.
import { TfwireError } from '../../base/error.ts';
import { isNpy, isZip } from '../../tensor/formats/npy/npy-read.ts';
import { asUtf8, isText, plainInput } from '../plain.ts';
import type { Input } from '../source.ts';
import type { FoundTensor, TensorBatches, TensorSearch } from './found.ts';
import { rereadable, tensorsInBytes } from './in-bytes.ts';
import { type NpyFile, tensorsInNpy, tensorsInNpz } from './in-files.ts';
import { asProtoJson, tensorsInJson } from './in-json.ts';
import { tensorsInMessages } from './in-messages.ts';
import { kindOfText, type TextKind, tensorsInText } from './in-text.ts';

const MAGIC_BYTES = 6;

/** Whether an input is in one of the forms that hold no messages. It is only peeked at. */
export function isTensorsOnly(source: Input): boolean {
  const input = asUtf8(source);
  const head = input.peek(MAGIC_BYTES);
  const kind = isText(input) ? kindOfText(input) : undefined;
  if (!kind) return isNpy(head) || isZip(head);
  // With a tensor's own JSON inside it, a message is no ProtoJSON, and only this reader takes it.
  return kind.layout === 'messages' ? input.peek(1).includes('"shape":') : !kind.mayBeBytes;
}

export async function* tensorsInInput(
  stored: Input,
  file: NpyFile,
  search: TensorSearch,
): AsyncGenerator<Iterable<FoundTensor>> {
  try {
    const { from = 'auto', framing = 'auto', type, dtype, preferValues } = search;
    const input = from === 'binary' ? stored : await plainInput(stored);
    const isOpen = from === 'auto' && framing === 'auto' && !type;
    const isTextual = opensAsJsonObject(input) || isText(input);
    const mayBeJson = from === 'json' || (from === 'auto' && opensAsJsonObject(input));
    const seen = isTextual && (isOpen || mayBeJson) ? kindOfText(input) : undefined;
    // A type or a framing says that the text is messages, whatever it looks like.
    const kind = isOpen || from === 'json' || seen?.layout === 'messages' ? seen : undefined;
    const head = !isTextual && [0x93, 0x50].includes(input.peek(1)[0]!) ? input.peek(MAGIC_BYTES) : Buffer.alloc(0);
    if (isNpy(head)) yield tensorsInNpy(input, input === stored ? file : { name: file.name }, search);
    else if (isZip(head)) yield tensorsInNpz(input, search);
    else if (kind?.layout === 'tensors') yield* tensorsInJson(input, search);
    else if (kind?.layout === 'messages') yield* tensorsInMessages(asProtoJson(input), { ...search, from: 'json' });
    else if (kind && !kind.mayBeBytes) yield* asValues(input, kind, search);
    else if (isTextual && isOpen && (preferValues || kind || dtype?.kind === 'string')) {
      yield await eitherReading(input, kind, search);
    } else yield* tensorsInBytes(input, search);
  } finally {
    stored.close?.();
  }
}

/** `isText` waits for a few kilobytes, which would keep the first lines of a live drain from showing. */
function opensAsJsonObject(input: Input): boolean {
  return input.peek(1)[0] === 0x7b && /^\{"[a-z]{3}/.test(input.peek(5).toString('latin1', 0, 5));
}

function asValues(input: Input, kind: TextKind | undefined, search: TensorSearch): TensorBatches {
  if (!search.preferValues) search.notify?.(`read ${input.name} as printed values`);
  return tensorsInText(input, kind?.layout ?? 'values', search);
}

/** Text that may be values or pasted bytes. The likelier reading is tried first, and the other only if that fails. */
async function eitherReading(input: Input, kind: TextKind | undefined, search: TensorSearch): Promise<FoundTensor[]> {
  const again = rereadable(input);
  const isValuesFirst = search.preferValues || search.dtype?.kind === 'string';
  const values = (attempt: TensorSearch) => asValues(again(), kind, attempt);
  const bytes = (attempt: TensorSearch) => tensorsInBytes(again(), attempt);
  const failures = new Map<unknown, unknown>();
  for (const read of isValuesFirst ? [values, bytes] : [bytes, values]) {
    const notices: string[] = [];
    const tensors: FoundTensor[] = [];
    try {
      for await (const batch of read({ ...search, notify: (message) => notices.push(message) })) {
        for (const each of batch) tensors.push(each);
      }
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      failures.set(read, error);
      continue;
    }
    if (tensors.length === 0) continue;
    for (const message of notices) search.notify?.(message);
    return tensors;
  }
  const isMessageText = /^\s*(?:\w+\s*[:{]|\{)/.test(again().peek(1).toString('utf8', 0, 256)) && !kind;
  const failure = failures.get(isMessageText ? bytes : values);
  if (failure) throw failure;
  return [];
}
