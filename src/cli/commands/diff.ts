import { InvalidArgumentError, Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { formatCount, plural } from '../../base/text.ts';
import type { Difference, Tolerance } from '../../proto/diff/difference.ts';
import { differenceAsJson, differenceAsText } from '../../proto/diff/format.ts';
import { diffMessages } from '../../proto/diff/messages.ts';
import { showMessage } from '../../proto/diff/show.ts';
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { TfwireCommand } from '../command.ts';
import { EXIT_STATUS, QuietExit } from '../exit.ts';
import { notice } from '../io/notice.ts';
import { standardOutput } from '../io/output.ts';
import { checkRecord, openAnyForm } from '../options/any-message.ts';
import { addFormOptions, type InputOptions, type MessageInput, type MessageRecord } from '../options/input.ts';
import { addSchemaOptions, loadSchema, type SchemaOptions } from '../options/schema.ts';
import { integer } from '../options/values.ts';

interface DiffOptions extends InputOptions, SchemaOptions, Tolerance {
  format: 'pretty' | 'json';
  max?: number;
}

const DEFAULT_MAX_SHOWN = 100;

export function diffCommand(): TfwireCommand {
  const command = new TfwireCommand('diff')
    .summary('compare two messages or streams by meaning')
    .description(
      `Compare two messages, or two streams record by record, and print the path of each field that differs. Either input may be binary, pasted bytes, text format or JSON.

The order of fields and of map entries does not count, nor does a zero that is the same as no value. A tensor is compared by its values, however they are stored, and the first and the worst differing index are given.

Floats, and numbers in tensors, match when |a - b| <= atol + rtol * |b|. NaN matches NaN. The exit status is 0 for no difference and 1 for any.`,
    )
    .argument('<type>', 'message type, such as Operation or tensorflow.Event')
    .argument('<a>', 'first file, or - for standard input')
    .argument('<b>', 'second file, or - for standard input')
    .option('--rtol <x>', 'relative tolerance', tolerance, 0)
    .option('--atol <x>', 'absolute tolerance', tolerance, 0)
    .addOption(new Option('--format <format>', 'how to print').choices(['pretty', 'json']).default('pretty'))
    .option('--max <n>', `print at most this many differences (default: ${DEFAULT_MAX_SHOWN}; all in json)`, integer());
  return addSchemaOptions(addFormOptions(command))
    .examples(
      {
        about: 'Check bytes against the text they should mean',
        run: "echo 'health_status: INTERNAL_ERROR' > want.txt\necho 0802 | tfwire diff WorkerHeartbeatResponse - want.txt",
      },
      {
        about: 'Compare two tensors, allowing for rounding',
        run: "echo 'dtype: DT_FLOAT float_val: 1' > a.txt\necho 'dtype: DT_FLOAT float_val: 1.000001' > b.txt\ntfwire diff TensorProto a.txt b.txt --rtol 1e-5",
      },
    )
    .action(diff);
}

function tolerance(text: string): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (value >= 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError('Give a number of at least 0, such as 1e-6.');
}

async function diff(typeName: string, fileA: string, fileB: string, options: DiffOptions): Promise<void> {
  if (fileA === '-' && fileB === '-') throw new TfwireError('usage', 'only one of the inputs can be standard input');
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  const open = (file: string) => new Records(openAnyForm(type, file, { ...options, schema }), type, schema);
  const [left, right] = [open(fileA), open(fileB)];
  const isStream = left.input.isStream || right.input.isStream;
  const { format, rtol, atol, max = format === 'json' ? Number.POSITIVE_INFINITY : DEFAULT_MAX_SHOWN } = options;
  const settings = { rtol, atol, schema };

  const output = standardOutput();
  let found = 0;
  let record = 0;
  const report = (difference: Difference) => {
    if (++found > max) return;
    const number = isStream ? record : undefined;
    output.write(
      format === 'json' ? differenceAsJson(difference, number) : differenceAsText(difference, number, output.palette),
    );
  };

  try {
    for (;;) {
      const a = left.next() ?? (await left.refill());
      const b = right.next() ?? (await right.refill());
      if (!a && !b) break;
      record++;
      const show = (bytes: Buffer | undefined) => bytes && showMessage(type, bytes);
      if (a && b) diffMessages(type, [a, b], settings, report);
      else report({ path: '', sides: () => ({ a: show(a), b: show(b) }) });
    }
  } catch (error) {
    // Only a difference is ever written, so a reader that has closed the pipe must not turn the answer into "same".
    throw error instanceof QuietExit ? new QuietExit(EXIT_STATUS.check) : error;
  }
  if (found === 0) return;
  if (left.count !== right.count) {
    notice(
      `${left.input.name} has ${plural(left.count, 'record')}, ${right.input.name} has ${formatCount(right.count)}`,
    );
  }
  if (found > max) notice(`${plural(found, 'difference')} in all; --max prints more than ${formatCount(max)}`);
  throw new QuietExit(EXIT_STATUS.check);
}

/** Hands out checked messages one at a time, with an `await` only between batches. */
class Records {
  count = 0;
  #batch: readonly MessageRecord[] = [];
  #index = 0;
  readonly #batches: AsyncGenerator<readonly MessageRecord[]>;

  constructor(
    readonly input: MessageInput,
    private readonly type: MessageType,
    private readonly schema: Schema,
  ) {
    this.#batches = (async function* () {
      yield* input.batches;
    })();
  }

  next(): Buffer | undefined {
    const record = this.#batch[this.#index++];
    if (!record) return undefined;
    this.count++;
    checkRecord(this.type, this.input, record, this.schema);
    return record.bytes;
  }

  /** Undefined at the end of the input. */
  async refill(): Promise<Buffer | undefined> {
    const { value, done } = await this.#batches.next();
    [this.#batch, this.#index] = [done ? [] : value, 0];
    return done ? undefined : (this.next() ?? this.refill());
  }
}
