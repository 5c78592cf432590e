import { sourceOf } from '../../base/byte-source.ts';
import { Cursor } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import { TfwireError } from '../../base/error.ts';
import { fitsType } from '../../proto/binary/check.ts';
import { detectLayout, FRAME_FORMATS, type FramingChoice } from '../frames/read.ts';
import { FrameSplitter } from '../frames/split.ts';
import type { Judge } from './choose.ts';

/** Judges bytes by the messages that they hold under `framing`. */
export function judgeFor(framing: FramingChoice, fits: ((bytes: Buffer) => boolean) | undefined): Judge {
  const everyMessage = (test: (bytes: Buffer) => boolean) => (bytes: Buffer) => {
    const layout = detectLayout(sourceOf(bytes), framing);
    if (layout.compression) return true;
    if (layout.framing === 'none') return test(bytes);
    const splitter = new FrameSplitter(FRAME_FORMATS[layout.framing], { name: '', isStream: true });
    try {
      for (const batch of splitter.push(bytes)) if (!batch.every((record) => test(record.bytes))) return false;
      splitter.end();
      return true;
    } catch (error) {
      if (error instanceof TfwireError) return false;
      throw error;
    }
  };
  return { isWellFormed: everyMessage(isWellFormed), fits: fits && everyMessage(fits) };
}

function isWellFormed(bytes: Buffer): boolean {
  return fitsType(undefined, bytes);
}

/** The number of each top-level field in turn, or undefined if the bytes are not sound wire format. */
export function fieldNumbersOf(bytes: Buffer): number[] | undefined {
  if (!isWellFormed(bytes)) return undefined;
  const numbers: number[] = [];
  forEachField(new Cursor(bytes), 0, bytes.length, (tag) => numbers.push(tag >>> 3));
  return numbers;
}
