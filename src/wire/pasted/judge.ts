import protobuf from 'protobufjs/light.js';
import { TfwireError } from '../../common/error.ts';
import { detectLayout, FRAME_FORMATS, type FramingChoice } from '../frames/read.ts';
import { sourceOf } from '../frames/source.ts';
import { FrameSplitter } from '../frames/split.ts';
import type { Judge } from './choose.ts';

/** Judges bytes by the messages that they hold under `framing`. */
export function judgeFor(framing: FramingChoice, fits: ((bytes: Buffer) => boolean) | undefined): Judge {
  const everyMessage = (test: (bytes: Buffer) => boolean) => (bytes: Buffer) => {
    const layout = detectLayout(sourceOf(bytes), framing);
    if (layout.compression) return true;
    if (layout.framing === 'none') return test(bytes);
    const splitter = new FrameSplitter(FRAME_FORMATS[layout.framing]);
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
  return eachField(bytes, () => {});
}

/** The number of each top-level field in turn, or undefined if the bytes are not sound wire format. */
export function fieldNumbersOf(bytes: Buffer): number[] | undefined {
  const numbers: number[] = [];
  return eachField(bytes, (number) => numbers.push(number)) ? numbers : undefined;
}

function eachField(bytes: Buffer, visit: (number: number) => void): boolean {
  const reader = protobuf.Reader.create(bytes);
  try {
    while (reader.pos < reader.len) {
      const tag = reader.tag();
      reader.skipType(tag & 7, 0, tag >>> 3);
      visit(tag >>> 3);
    }
    return true;
  } catch {
    return false;
  }
}
