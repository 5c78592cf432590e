// The tensors in text that gives their values: what Python and C++ print, lists and tables.
import { TfwireError, within } from '../../base/error.ts';
import { fitsType } from '../../proto/binary/check.ts';
import { builtInType } from '../../schema/type-source.ts';
import { elementsOf } from '../../tensor/core/elements.ts';
import { elementCount, type Tensor } from '../../tensor/core/tensor.ts';
import {
  MAX_TENSOR_TEXT_BYTES,
  strictUtf8,
  tensorTextTooLarge,
  withoutComments,
} from '../../tensor/formats/json/json-stream.ts';
import {
  BARE_LIST,
  firstPrintedHolds,
  PrintedFinder,
  refuseWithoutValues,
  WRAPPED,
} from '../../tensor/formats/printed/find-printed.ts';
import { isUntyped, readValuesText, tensorFromText } from '../../tensor/formats/printed/parse-values.ts';
import { opensAsTable } from '../../tensor/formats/printed/table.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { type Input, inputOf } from '../source.ts';
import { FOREIGN_LINE, withoutMargins } from '../surroundings/margins.ts';
import { type FoundTensor, found, type TensorSearch } from './found.ts';

const OPENING_BYTES = 64 * 1024;
const MAX_LOG_PREAMBLE_BYTES = 32 * 2 ** 20;
/** A number in decimal. One with a leading zero is more likely a byte in hex. */
const NUMBER = String.raw`(?:[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?j?|[-+]?(?:nan|inf|infinity)|true|false)(?![\w.])`;
const LIST_OF_NUMBERS = new RegExp(
  String.raw`^\s*(?:[[(]\s*)+(?:${NUMBER}|\]|\.\.\.|(?:np|numpy)\.(?:true|false)_)`,
  'i',
);
const NOT_A_NUMBER = new RegExp(String.raw`(?:^|\s)(?!${NUMBER}|\s|$)`, 'i');
/** A time or a process id in brackets, with words after it. */
const LOG_PREFIX = /^\s*[[(][^[\]()\n]*[\])][ :]*(?:[\w"']|\[[A-Za-z]+\])/;
const LIST_OF_STRINGS = /^\s*(?:[[(]\s*)+(?:b?['"]|\{\s*"base64")/;
/** A list of numpy's scalars or arrays, or of plain values, is one tensor, as numpy.array would make it. */
const LIST_OF_ARRAYS = /^\s*(?:\[\s*)+(?:(?:np|numpy|jnp)\.|[aA]rray\(|b?['"]|[-+\d.]+\s*,)/;
const JSON_OPENING = /^\s*(?:\[\s*)?\{\s*"/;
const TENSOR_OBJECT = /^[\s[]*\{\s*"(?:values"|shape"\s*:\s*\[|dtype"\s*:\s*"(?!DT_))|"seq"\s*:/;
/** A tensor's own JSON inside a message, or an Event, whose first tensor may lie far down the stream. */
const MESSAGE_WITH_VALUES = /"shape"\s*:\s*\[[\d\s,]*\]|^\{"wallTime"/;
/** A string, text format or ProtoJSON, where a list is no tensor by itself. */
const STRING_OR_MESSAGE = /^\s*b?['"]|\{[^}]*\{|\w\s*\{\s*\w|dtype|_val\b|Val"/;
/** Two words in a row, outside any string or comment, which are no hex digits. */
const PROSE = /^[^"#\n]*[g-z] [a-z]{2}/m;
/** What was typed at Python's prompt, when the answer follows, and the mark that IPython puts before an answer. */
const PROMPT = /^(?:>>>|In \[\d+\]:) .*(?=\r?\n\s*\S)|^Out\[\d+\]:/gm;
/** A line of a structured log, and the key of its text. */
const JSON_LOG_LINE = /^\{(?:[^{}\n]*,)? ?"(msg|message|log|textPayload)": ?".*\}$/gm;
const NEWLINE = 0x0a;

/**
 * `tensors` and `messages` are JSON objects. `values` is one list or table. `printed` is tensors that say what they are,
 * such as `tf.Tensor(...)`, among any other text, and `labelled` is plain lists among other text.
 */
export type TextLayout = 'tensors' | 'messages' | 'values' | 'printed' | 'labelled';

export interface TextKind {
  readonly layout: TextLayout;
  /** Strings, such as `tf.Tensor(b'...')`, may as well be serialized messages, and a log may hold pasted bytes. */
  readonly mayBeBytes?: boolean;
}

/** Undefined is anything else, such as pasted bytes or text format. */
export function kindOfText(input: Input): TextKind | undefined {
  let head = input.peek(1);
  // The lines of a live drain or log must show as they come, so no more is waited for than the first that settles it.
  const isEnough = (text = head.toString('latin1')) =>
    (text[0] === '{' && /\}\r?\n/.test(text)) || firstPrintedHolds(text.slice(0, text.lastIndexOf('\n') + 1));
  for (let seen = 0; seen < head.length && head.length < OPENING_BYTES && !isEnough(); head = input.peek(seen + 1)) {
    seen = head.length;
  }
  const opening = withoutComments(head.toString('utf8', 0, OPENING_BYTES)).replace(PROMPT, '');
  if (JSON_OPENING.test(opening) && TENSOR_OBJECT.test(opening)) return { layout: 'tensors' };
  if (JSON_OPENING.test(opening) && MESSAGE_WITH_VALUES.test(opening)) return { layout: 'messages' };
  const log = textOfLog(opening);
  const printed = firstPrintedHolds(log);
  if (printed)
    return { layout: LIST_OF_ARRAYS.test(opening) ? 'values' : 'printed', mayBeBytes: printed === 'strings' };
  if (LIST_OF_NUMBERS.test(opening) && !LOG_PREFIX.test(opening)) return { layout: 'values' };
  if (LIST_OF_STRINGS.test(opening)) return { layout: 'values', mayBeBytes: true };
  // The last word may have been cut in two.
  const whole = head.length >= OPENING_BYTES ? opening.replace(/\s\S{0,40}$/, '') : opening;
  if (/^\s*0\d/.test(whole) || whole.trim() === '') return undefined;
  within(input.name, () => refuseWithoutValues(opening));
  if (opensAsTable(whole) || !NOT_A_NUMBER.test(whole)) return { layout: 'values' };
  const isLongLog = head.length >= OPENING_BYTES && (FOREIGN_LINE.test(opening) || log !== opening || PROSE.test(log));
  const later = isLongLog && printedFurtherOn(input);
  if (later) return { layout: 'printed', mayBeBytes: later === 'strings' };
  return new RegExp(BARE_LIST).test(log) && !STRING_OR_MESSAGE.test(log)
    ? { layout: 'labelled', mayBeBytes: true }
    : undefined;
}

/** A program may log a great deal before its first tensor. */
function printedFurtherOn(input: Input): ReturnType<typeof firstPrintedHolds> {
  for (let searched = 0; searched < MAX_LOG_PREAMBLE_BYTES; ) {
    const head = input.peek(2 * searched + OPENING_BYTES);
    if (head.length === searched) break;
    const printed = firstPrintedHolds(textOfLog(head.toString('utf8', head.lastIndexOf(NEWLINE, searched) + 1)));
    if (printed) return printed;
    searched = head.length;
  }
  return undefined;
}

/** What a program wrote, without what its logger and its terminal put around each line. */
function textOfLog(lines: string): string {
  const unquote = (line: string, key: string) => {
    try {
      return String(JSON.parse(line)[key]).replace(/\n$/, '');
    } catch {
      return line;
    }
  };
  return withoutMargins(lines.replace(JSON_LOG_LINE, unquote)).replace(PROMPT, '');
}

/** Reads any layout but JSON objects, with the dtype and shape that `search` asks for. */
export function* tensorsInText(
  input: Input,
  layout: TextLayout,
  search: TensorSearch,
): Generator<Iterable<FoundTensor>> {
  if (layout === 'values') yield tensorsInValues(input, search);
  else yield* tensorsInLog(input, layout === 'printed' ? WRAPPED : BARE_LIST, search);
}

function* tensorsInLog(input: Input, opening: string, search: TensorSearch): Generator<Iterable<FoundTensor>> {
  const { name: place } = input;
  const finder = new PrintedFinder(opening, search);
  function* read(parts: Buffer[], isLast: boolean): Generator<FoundTensor> {
    try {
      for (const { name, tensor, isUntyped } of finder.find(textOfLog(strictUtf8(Buffer.concat(parts))), isLast)) {
        mentionBytes(tensor, search);
        yield found(name, tensor, place, { isUntyped });
      }
    } catch (error) {
      throw error instanceof TfwireError ? error.at(place) : error;
    }
  }
  let partLine: Buffer[] = [];
  for (const chunk of input.chunks()) {
    const end = endOfSettledLines(chunk);
    if (end > 0) {
      yield read([...partLine, chunk.subarray(0, end)], false);
      partLine = [];
    }
    partLine.push(chunk.subarray(end));
    const held = partLine.reduce((sum, part) => sum + part.length, finder.heldLength);
    if (held > MAX_TENSOR_TEXT_BYTES) throw tensorTextTooLarge().at(place);
  }
  yield read(partLine, true);
}

/** Where the whole lines end. A last one that is a prompt waits, to see whether an answer follows it. */
function endOfSettledLines(chunk: Buffer): number {
  const end = chunk.lastIndexOf(NEWLINE) + 1;
  const start = end < 2 ? 0 : chunk.lastIndexOf(NEWLINE, end - 2) + 1;
  return /^(?:>>>|In \[)/.test(chunk.toString('latin1', start, start + 4)) ? start : end;
}

function* tensorsInValues(input: Input, search: TensorSearch): Generator<FoundTensor> {
  const { name: place } = input;
  const bytes = (input.size ?? 0) > MAX_TENSOR_TEXT_BYTES ? undefined : input.readAll();
  if (!bytes || bytes.length > MAX_TENSOR_TEXT_BYTES) throw tensorTextTooLarge().at(place);
  try {
    const text = strictUtf8(bytes).replace(PROMPT, '');
    const written = readValuesText(text, search, search.name === undefined ? undefined : search.wants);
    const { name = '' } = written;
    const tensor = tensorFromText(written, search);
    mentionBytes(tensor, search);
    if (search.wants(name)) yield found(name, tensor, place, { isUntyped: isUntyped(written, search) });
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    // Arrays of different shapes or dtypes, as `model.get_weights()` returns, are each a tensor.
    if (!/^[\s[]*array\(/.test(bytes.toString('latin1', 0, 256))) throw error.at(place);
    for (const batch of tensorsInLog(inputOf(place, bytes), WRAPPED, search)) yield* batch;
  }
}

/** Programs also print a serialized tensor as a list of its bytes. */
function mentionBytes(tensor: Tensor, { notify, preferValues }: TensorSearch): void {
  const { dtype, shape } = tensor;
  if (preferValues || shape.length !== 1 || elementCount(shape) < 2 || !/^u?int$/.test(dtype.kind)) return;
  const numbers = Array.from<number | bigint, number>(elementsOf(tensor), Number);
  if (numbers.some((number) => number < -128 || number > 255)) return;
  const bytes = Uint8Array.from(numbers);
  if (fitsType(builtInType('tensorflow.TensorProto'), bytes) && tensorIn(bytes)) {
    notify?.('these numbers are also the bytes of a TensorProto; --from decimal reads them as that');
  }
}
