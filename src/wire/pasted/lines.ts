import type { Judge } from './choose.ts';
import { fieldNumbersOf } from './judge.ts';
import type { Reading } from './reading.ts';
import { attemptReadings } from './readings.ts';

/** No tool wraps its output at fewer characters than this. */
const LEAST_WRAP_WIDTH = 32;

/**
 * The lines of `input` as a message each, where that is what they are. `whole` has joined them, as suits a wrapped
 * value, and joined messages would merge without any error. They are apart if each line is a message by itself and
 * the field numbers start over, which they never do within one message as it is serialized.
 */
export function readLineByLine(input: Buffer, whole: Reading, judge: Judge): Reading | undefined {
  if (whole.form === 'binary' || whole.parts.length > 1) return undefined;
  const lines: { width: number; bytes: Buffer; numbers: number[] }[] = [];
  for (const line of linesOf(input)) {
    const reading = attemptReadings(line, whole.form).find((each) => each.form === whole.form && 'parts' in each);
    const bytes = (reading as Reading | undefined)?.parts[0];
    const numbers = bytes && fieldNumbersOf(bytes);
    if (!numbers || judge.fits?.(bytes) === false) return undefined;
    lines.push({ width: line.length, bytes, numbers });
  }
  const width = lines[0]?.width ?? 0;
  const mayBeWrapped = width >= LEAST_WRAP_WIDTH && lines.slice(0, -1).every((line) => line.width === width);
  const startsOver = lines.slice(1).some(({ numbers: [first = 0] }, index) => {
    const last = lines[index]!.numbers.at(-1) ?? 0;
    return first < last || (first === last && !mayBeWrapped);
  });
  const parts = lines.map(({ bytes }) => bytes);
  // A dump's offsets, or a list's brackets, make its lines read differently by themselves.
  if (!startsOver || !Buffer.concat(parts).equals(whole.parts[0]!)) return undefined;
  return { ...whole, title: `${whole.title}, a message a line`, parts };
}

/** The lines that are not blank, when there are several. */
function* linesOf(input: Buffer): Generator<string> {
  for (let start = 0; start < input.length; ) {
    const feed = input.indexOf('\n', start);
    const end = feed < 0 ? input.length : feed;
    if (start === 0 && end >= input.length - 1) return;
    const line = input.toString('latin1', start, end).trim();
    if (line !== '') yield line;
    start = end + 1;
  }
}
