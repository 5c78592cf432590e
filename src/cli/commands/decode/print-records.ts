import { TfwireError } from '../../../base/error.ts';
import { WireError } from '../../../proto/binary/check.ts';
import type { Printer } from '../../../proto/print/printer.ts';
import { type MessageInput, placeOf } from '../../options/input.ts';

export interface RecordSettings {
  /** Stop after this many. */
  readonly count: number | undefined;
  /** Whether to put a comment line before each record of a stream. */
  readonly headings: boolean;
}

/** Prints records as they arrive, and returns how many there were. */
export async function printRecords(
  input: MessageInput,
  printer: Printer,
  { count = Number.POSITIVE_INFINITY, headings }: RecordSettings,
): Promise<number> {
  let printed = 0;
  if (count === 0) return printed;
  for await (const batch of input.batches) {
    try {
      for (const record of batch) {
        if (headings && input.isStream) printer.heading(record.number);
        try {
          printer.print(record.bytes);
        } catch (error) {
          if (!(error instanceof TfwireError) || error.kind !== 'input') throw error;
          throw (error instanceof WireError ? error.from(record.payloadOffset ?? 0) : error).at(placeOf(input, record));
        }
        if (++printed === count) return printed;
      }
    } finally {
      printer.flush();
    }
  }
  return printed;
}
