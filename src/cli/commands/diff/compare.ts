// Opens the two inputs of `diff` as messages or as tensors, and pairs up what they hold.
import { relative } from 'node:path';
import { TfwireError } from '../../../base/error.ts';
import { formatCount, plural } from '../../../base/text.ts';
import { atRecord, type MessageInput, type MessageOptions, openMessages } from '../../../input/messages.ts';
import { contentsOf, inputsAt, type PathContents } from '../../../input/paths.ts';
import { type Input, standardInput } from '../../../input/source.ts';
import { asCsvDrain, tensorsInCsvDrain } from '../../../input/tensors/csv-drain.ts';
import { latestCheckpoint } from '../../../input/tensors/in-files.ts';
import { type FoundTensor, holdsOnlyTensors, type TensorSource, tensorBatches } from '../../../input/tensors.ts';
import { type Value, wholeMessage } from '../../../proto/binary/values.ts';
import type { Difference } from '../../../proto/diff/difference.ts';
import { type DiffOptions, MessageDiffer } from '../../../proto/diff/messages.ts';
import { pairStreams } from '../../../proto/diff/pairing.ts';
import { EVENT } from '../../../proto/diff/rules.ts';
import { type Origin, subjectReader } from '../../../proto/diff/show.ts';
import { diffTensors, inOneDType } from '../../../proto/diff/tensors.ts';
import { soundMessage } from '../../../proto/print/printer.ts';
import { builtInType } from '../../../schema/type-source.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { runsIn } from '../decode/runs.ts';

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
  const { type, ignore = [], notify } = comparison;
  if (!type && sources.some((source) => holdsOnlyTensors(source) || asCsvDrain(source))) {
    for (const name of await compareTensors(sources, comparison)) notify(`--ignore ${name} names no tensor`);
    return;
  }

  const contents = mapBoth(paths, (path) => (path === '-' ? undefined : contentsOf(path)));
  // Checkpoints go first, since the names in two graphs can differ in more places than are shown.
  const rest = { ...comparison, ignore: (await compareCheckpoints(contents, comparison)) ?? ignore };
  const isLogs = contents.every((each) => each?.kind === 'logs') && (!type || type.name === EVENT);
  const runs = mapBoth([0, 1] as const, (side) => {
    const found = isLogs ? [...runsIn(contents[side]!.files)] : [];
    return new Map(found.map(([directory, files]) => [relative(paths[side], directory) || '.', files]));
  });
  if (runs.some(({ size }) => size > 1)) return compareRuns(runs, rest);
  await compareMessages(
    mapBoth(sources, (source) => (typeof source === 'string' ? inputsAt([source], type) : [source])),
    rest,
  );
}

/**
 * Compares the variables of two SavedModels, or the latest checkpoints beside two logs. If it does, it returns the
 * `--ignore`s that named no tensor.
 */
async function compareCheckpoints(
  contents: Both<PathContents | undefined>,
  comparison: Comparison,
): Promise<string[] | undefined> {
  const [a, b] = mapBoth(contents, (each) => each && latestCheckpoint(each.checkpoints));
  if (a && b) return compareTensors([a, b], { ...comparison, type: undefined });
  if (!a && !b) return undefined;
  // A model without its variables is another model, where a log is whole without a checkpoint.
  if (contents.every((each) => each?.kind === 'saved-model')) {
    comparison.report({ path: 'variables', sides: () => ({ a: a && 'a checkpoint', b: b && 'a checkpoint' }) }, {});
  } else comparison.notify(`${a ?? b} was not compared, since the other input has no checkpoint`);
  return undefined;
}

/** Matches the runs of two log directories by name, so that one that is missing is one difference. */
async function compareRuns(runs: Both<ReadonlyMap<string, readonly string[]>>, comparison: Comparison): Promise<void> {
  const type = comparison.type ?? builtInType(EVENT);
  for (const run of new Set(runs.flatMap((each) => [...each.keys()]))) {
    const report: Comparison['report'] = (difference, origin) => comparison.report(difference, { run, ...origin });
    const [a, b] = mapBoth(runs, (each) => each.get(run));
    const show = (files: readonly string[] | undefined) => files && plural(files.length, 'event file');
    if (a && b) await compareMessages([inputsAt(a), inputsAt(b)], { ...comparison, type, report });
    else report({ path: '', sides: () => ({ a: show(a), b: show(b) }) }, {});
  }
}

interface NumberedMessage {
  readonly message: Value;
  readonly number: number;
}

async function compareMessages(inputs: Both<readonly Input[]>, comparison: Comparison): Promise<void> {
  const [left, right] = await openBoth(inputs, comparison);
  const { type } = left;
  const isStream = left.isStream || right.isStream;
  const subjectOf = subjectReader(type);
  let current: NumberedMessage;
  const subject = () => subjectOf(current.message);
  const differ = new MessageDiffer(type, comparison, (difference) =>
    comparison.report(difference, isStream ? { record: current.number, subject } : {}),
  );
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
      current = (a ?? b)!;
      differ.compare(a?.message, b?.message);
    },
  );
  if (countA !== countB)
    comparison.notify(`${left.name} has ${plural(countA, 'record')}, ${right.name} has ${formatCount(countB)}`);
}

/** With no type given, A settles it for both. */
async function openBoth([a, b]: Both<readonly Input[]>, comparison: Comparison): Promise<Both<MessageInput>> {
  const left = await openMessages(a, comparison);
  const right = await openMessages(b, { ...comparison, prefer: [left.type] });
  if (right.type === left.type) return [left, right];
  throw new TfwireError('usage', `${left.name} holds ${left.type.name}, but ${right.name} holds ${right.type.name}`, {
    hint: 'give TYPE first to compare them as one type',
  });
}

/** Returns the `--ignore`s that named no tensor. */
async function compareTensors(sources: Both<TensorSource>, comparison: Comparison): Promise<string[]> {
  const { report, notify, ignore = [] } = comparison;
  const [left, right] = await Promise.all(
    sources.map((source) => {
      const csv = asCsvDrain(source);
      return withFirst(
        csv ? tensorsInCsvDrain(csv, notify) : tensorBatches([source], { ...comparison, keepDigits: true }),
      );
    }),
  );
  // Tensors are matched by what both inputs know of them, and failing that in order.
  const firsts = [left!.first, right!.first];
  const byItem = firsts.every((first) => first?.item);
  const byName = !byItem && firsts.every((first) => first?.name);
  const byStep = byName && firsts.every((first) => first?.step !== undefined);
  const unused = new Set(ignore);
  const isIgnored = (name: string) => {
    const covering = ignore.filter((each) => name === each || name.startsWith(`${each}/`));
    for (const each of covering) unused.delete(each);
    return covering.length > 0;
  };

  const keyOf = ({ item, name, step, run }: FoundTensor) => {
    if (isIgnored(name)) return undefined;
    if (byItem && item) return `${item.worker} ${item.device} ${item.seq} ${item.index}`;
    return byName ? `${byStep ? `${run} ${step}` : ''} ${name}` : '';
  };
  let pairs = 0;
  let waiting: Difference | undefined;
  await pairStreams([left!.batches, right!.batches], keyOf, (a, b) => {
    const either = (a ?? b)!;
    const { item, step, run } = either;
    const path = either.name || b?.name || (item && item.index > 0 ? `[${item.index}]` : '');
    const sides = () => ({ a: a && formatSpec(a.spec), b: b && formatSpec(b.spec) });
    const difference = a && b ? diffTensors(path, ...inOneDType(a, b), comparison) : { path, sides };
    // Only a second pair shows that the first was a record of a stream.
    if (++pairs === 2 && waiting) report(waiting, { record: 1 });
    waiting = undefined;
    if (!difference) return;
    if (item) report(difference, { worker: item.worker, device: item.device, seq: item.seq });
    else if (byName) report(difference, { run, step });
    else if (pairs > 1) report(difference, { record: pairs });
    else waiting = difference;
  });
  if (waiting) report(waiting, {});
  if (pairs === 0) notify('--ignore left no tensors to compare');
  return [...unused];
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
