// Opens the two inputs of `diff` as messages or as tensors, and pairs up what they hold.
import { TfwireError } from '../../../base/error.ts';
import { formatCount, plural } from '../../../base/text.ts';
import { atRecord, type MessageInput, type MessageOptions, openMessages } from '../../../input/messages.ts';
import { contentsOf, inputsAt } from '../../../input/paths.ts';
import { standardInput } from '../../../input/source.ts';
import { type FoundTensor, holdsOnlyTensors, type TensorSource, tensorBatches } from '../../../input/tensors.ts';
import { type Value, wholeMessage } from '../../../proto/binary/values.ts';
import type { Difference } from '../../../proto/diff/difference.ts';
import { type DiffOptions, MessageDiffer } from '../../../proto/diff/messages.ts';
import { pairStreams } from '../../../proto/diff/pairing.ts';
import type { Origin } from '../../../proto/diff/show.ts';
import { diffTensors } from '../../../proto/diff/tensors.ts';
import { soundMessage } from '../../../proto/print/printer.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';

export interface Comparison
  extends Omit<DiffOptions, 'schema'>,
    Pick<MessageOptions, 'type' | 'schema' | 'from' | 'framing'> {
  report(difference: Difference, origin: Origin): void;
  notify(message: string): void;
}

type Both<T> = readonly [T, T];

export async function compareInputs(paths: Both<string>, comparison: Comparison): Promise<void> {
  if (paths[0] === '-' && paths[1] === '-')
    throw new TfwireError('usage', 'only one of the inputs can be standard input');
  const sources = mapBoth(paths, (path) => (path === '-' ? standardInput() : path));
  if (!comparison.type && sources.some(holdsOnlyTensors)) return compareTensors(sources, comparison);

  // A SavedModel has variables beside its graph, and a log directory may have checkpoints beside its events. They go
  // first, since the names in two graphs can differ in more places than are shown.
  const [a, b] = mapBoth(sources, (source) =>
    typeof source === 'string' ? contentsOf(source).checkpoints.at(-1) : undefined,
  );
  if (a && b) await compareTensors([a, b], { ...comparison, type: undefined });
  else if (a ?? b) comparison.notify(`${a ?? b} was not compared, since the other input has no checkpoint`);
  await compareMessages(sources, comparison);
}

interface NumberedMessage {
  readonly message: Value;
  readonly number: number;
}

async function compareMessages(sources: Both<TensorSource>, comparison: Comparison): Promise<void> {
  const [left, right] = await openBoth(sources, comparison);
  const { type } = left;
  const isStream = left.isStream || right.isStream;
  let record: number | undefined;
  const differ = new MessageDiffer(type, comparison, (difference) => comparison.report(difference, { record }));
  const isKeyed = isStream && differ.keys.appliesTo(type);

  async function* checked({ batches }: MessageInput): AsyncGenerator<Iterable<NumberedMessage>> {
    let number = 0;
    for await (const batch of batches) {
      yield (function* () {
        for (const each of batch) {
          let message: Value;
          try {
            message = wholeMessage(soundMessage(type, each.bytes, { format: 'text', schema: comparison.schema }));
          } catch (error) {
            throw atRecord(error, each);
          }
          yield { message, number: ++number };
        }
      })();
    }
  }

  const [countA, countB] = await pairStreams(
    [checked(left), checked(right)],
    ({ message }) => (isKeyed ? differ.keys.selectorOf(message) : ''),
    (a, b) => {
      record = isStream ? (a ?? b)!.number : undefined;
      differ.compare(a?.message, b?.message);
    },
  );
  if (countA !== countB)
    comparison.notify(`${left.name} has ${plural(countA, 'record')}, ${right.name} has ${formatCount(countB)}`);
}

/** With no type given, A settles it for both. */
async function openBoth(sources: Both<TensorSource>, comparison: Comparison): Promise<Both<MessageInput>> {
  const open = (source: TensorSource, options: MessageOptions) =>
    openMessages(typeof source === 'string' ? inputsAt([source], options.type) : source, { ...comparison, ...options });
  const left = await open(sources[0], { type: comparison.type });
  const right = await open(sources[1], { type: comparison.type, prefer: [left.type] });
  if (right.type === left.type) return [left, right];
  throw new TfwireError('usage', `${left.name} holds ${left.type.name}, but ${right.name} holds ${right.type.name}`, {
    hint: 'give TYPE first to compare them as one type',
  });
}

async function compareTensors(sources: Both<TensorSource>, comparison: Comparison): Promise<void> {
  const { report, notify, ignore = [] } = comparison;
  const [left, right] = await Promise.all(
    sources.map((source) => withFirst(tensorBatches([source], { ...comparison, keepDigits: true }))),
  );
  // Tensors are matched by what both inputs know of them, and failing that in order.
  const firsts = [left!.first, right!.first];
  const byItem = firsts.every((first) => first?.item);
  const byName = !byItem && firsts.every((first) => first?.name);
  const byStep = byName && firsts.every((first) => first?.step !== undefined);
  const isIgnored = (name: string) => ignore.some((each) => name === each || name.startsWith(`${each}/`));

  const keyOf = ({ item, name, step, run }: FoundTensor) => {
    if (isIgnored(name)) return undefined;
    if (byItem && item) return `${item.worker} ${item.device} ${item.seq} ${item.index}`;
    return byName ? `${byStep ? `${run} ${step}` : ''} ${name}` : '';
  };
  let pairs = 0;
  let waiting: Difference | undefined;
  await pairStreams([left!.batches, right!.batches], keyOf, (a, b) => {
    const either = (a ?? b)!;
    const { item, step } = either;
    const path = either.name || b?.name || (item && item.index > 0 ? `[${item.index}]` : '');
    const sides = () => ({ a: a && formatSpec(a.spec), b: b && formatSpec(b.spec) });
    const difference = a && b ? diffTensors(path, a.tensor, b.tensor, comparison) : { path, sides };
    // Only a second pair shows that the first was a record of a stream.
    if (++pairs === 2 && waiting) report(waiting, { record: 1 });
    waiting = undefined;
    if (!difference) return;
    if (item) report(difference, { worker: item.worker, device: item.device, seq: item.seq });
    else if (byName) report(difference, { step });
    else if (pairs > 1) report(difference, { record: pairs });
    else waiting = difference;
  });
  if (waiting) report(waiting, {});
  if (pairs === 0) notify('--ignore left nothing to compare');
}

/** The same batches, and the first tensor in them. */
async function withFirst(rest: AsyncGenerator<Iterable<FoundTensor>>) {
  let opening: FoundTensor[] = [];
  while (opening.length === 0) {
    const { done, value } = await rest.next();
    if (done) break;
    opening = [...value];
  }
  const first = opening[0];
  async function* batches() {
    yield opening.splice(0);
    yield* rest;
  }
  return { first, batches: batches() };
}

function mapBoth<T, U>([a, b]: Both<T>, change: (each: T) => U): Both<U> {
  return [change(a), change(b)];
}
