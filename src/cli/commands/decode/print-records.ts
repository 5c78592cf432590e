import { TfwireError } from '../../../base/error.ts';
import { printable } from '../../../base/text.ts';
import { atRecord, type MessageInput, type MessageRecord } from '../../../input/messages.ts';
import type { Validation } from '../../../proto/binary/validation.ts';
import type { Printer } from '../../../proto/print/printer.ts';
import { notice } from '../../io/notice.ts';

/** Which records are printed. The numbers count the records that `admit` lets through, and apply in this order. */
export interface RecordChoice {
  /** Checks a record's bytes, and gives undefined for one that is not wanted. Without it, all go to the printer. */
  readonly admit?: ((bytes: Uint8Array) => Validation | undefined) | undefined;
  readonly skip?: number | undefined;
  readonly last?: number | undefined;
  readonly count?: number | undefined;
  /** Reports a record of a stream that `admit` finds damaged, and goes on. */
  readonly skipDamaged?: boolean | undefined;
  /** Whether to put a comment line before each record of a stream. */
  readonly headings: boolean;
}

export interface PrintTally {
  readonly read: number;
  readonly printed: number;
  /** The names of the inputs that printed records came from. */
  readonly files: ReadonlySet<string>;
  /** The bad input that ended the records early, or that was skipped. What came before it has been printed. */
  readonly failure: TfwireError | undefined;
}

/** Prints records as they arrive. */
export async function printRecords(input: MessageInput, printer: Printer, choice: RecordChoice): Promise<PrintTally> {
  const { admit, skip = 0, last, count = Number.POSITIVE_INFINITY } = choice;
  const tail: MessageRecord[] = [];
  let read = 0;
  let passed = 0;
  let printed = 0;
  let failure: TfwireError | undefined;
  const files = new Set<string>();
  let file: string | undefined;

  function print(record: MessageRecord, validation?: Validation): void {
    const { name } = record.source;
    if (choice.headings && input.isStream) {
      printer.heading(record.number);
      if (name !== file && name !== input.name) printer.write(`# from ${printable(name)}\n`);
    }
    if (name !== file) files.add(name);
    file = name;
    try {
      printer.print(validation ?? record.bytes);
    } catch (error) {
      throw atRecord(error, record);
    }
    printed++;
  }

  function check(record: MessageRecord): Validation | undefined {
    try {
      return admit!(record.bytes);
    } catch (error) {
      const placed = atRecord(error, record);
      if (!choice.skipDamaged || !input.isStream || !isBadInput(placed)) throw placed;
      notice(`skipped ${placed.message}`);
      failure = new TfwireError('input', 'damaged records were skipped');
      return undefined;
    }
  }

  function take(batch: readonly MessageRecord[]): void {
    for (const record of batch) {
      if (printed === count) return;
      read++;
      const validation = admit && check(record);
      if ((admit && !validation) || ++passed <= skip) continue;
      // A copy, since the record's bytes keep the whole of their batch in memory.
      if (last) tail[(passed - skip - 1) % last] = { ...record, bytes: Buffer.from(record.bytes) };
      else print(record, validation);
    }
  }

  async function stage(work: () => Promise<void> | void): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!isBadInput(error)) throw error;
      failure = error;
    }
    printer.flush();
  }

  if (count === 0 || last === 0) return { read, printed, files, failure };
  await stage(async () => {
    for await (const batch of input.batches) {
      take(batch);
      printer.flush();
      if (printed === count) return;
    }
  });
  await stage(() => {
    for (let index = 0; index < Math.min(count, tail.length); index++)
      print(tail[(passed - skip + index) % tail.length]!);
  });
  return { read, printed, files, failure };
}

function isBadInput(error: unknown): error is TfwireError {
  return error instanceof TfwireError && error.kind === 'input';
}
