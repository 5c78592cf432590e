// Turns text format and JSON into wire bytes, and finds their type if none was given.
import { sourceOf } from '../../base/bytes.ts';
import { TfwireError, within } from '../../base/error.ts';
import { positionAt } from '../../base/position.ts';
import { type ParseOptions, parseStream } from '../../proto/encode/parse-message.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { allTypes } from '../../schema/type-source.ts';
import { likelyTypes, settleType, type TypeSearch } from '../find-type.ts';
import { expecting } from '../pasted/expectation.ts';
import { asUtf8 } from '../plain.ts';
import type { Input, Notify } from '../source.ts';
import type { Description } from '../surroundings/descriptions.ts';
import { type Described, readDescribed, searchedAgain } from './read.ts';
import { outlineFields, outlineObject, skipSpace } from './syntax.ts';

/** The type of a stream is judged on the messages in this much of it. */
const SAMPLE_BYTES = 64 * 1024;
const FORMAT_TITLES = { text: 'text format', json: 'JSON' };
const HEADING = /^# record \d/m;

export interface DescribedMessages {
  readonly type: MessageType;
  readonly isStream: boolean;
  readonly messages: Iterable<readonly Uint8Array[]>;
}

/** The messages of an input that must be text format or JSON, as they arrive. Errors name it, with line and column. */
export function* describedMessages(
  input: Input,
  type: MessageType,
  options: ParseOptions & { notify?: Notify | undefined },
): Generator<Uint8Array[]> {
  const { name } = input;
  try {
    const text = asUtf8(input);
    const found = readDescribed(text, expecting({ type }), options.format);
    // Names that are to be discarded are no sign of surroundings.
    const described =
      options.discardUnknown && found.format === 'json' && /^\s*\{/.test(text.peek(1).toString('latin1', 0, 64))
        ? { format: found.format, source: text }
        : found;
    noteSurroundings(name, described, options.notify);
    yield* parse(described, type, options);
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(name) : error;
  }
}

export function openDescribed(
  described: Described,
  search: TypeSearch & { parsing?: ParseOptions | undefined },
): DescribedMessages {
  const options = { ...search.parsing, schema: search.schema };
  noteSurroundings(search.name, described, search.notify);
  const type = search.type ?? findType(described, search, options);
  // Only with its type can a message's own stray fields be told from the text around it.
  const known = search.type || !described.excerpts ? described : searchedAgain(described, expecting({ type }));
  return { type, isStream: isStream(known), messages: parse(known, type, options) };
}

function noteSurroundings(name: string, { format, excerpts }: Described, notify: Notify | undefined): void {
  if (excerpts) notify?.(`read ${name} as ${FORMAT_TITLES[format]}, leaving out the text around it`);
}

function* parse(
  { format, source, excerpts }: Described,
  type: MessageType,
  options: ParseOptions,
): Generator<Uint8Array[]> {
  const parseText = (text: string) =>
    [...parseStream(type, sourceOf(Buffer.from(text, 'latin1')), { ...options, format })].flat();
  if (!excerpts) yield* parseStream(type, source, { ...options, format });
  for (const excerpt of excerpts ?? []) {
    let messages: Uint8Array[];
    try {
      messages = parseText(excerpt.text);
    } catch {
      // The same mistake again, now at its true line and column.
      messages = parseText(paddingBefore(excerpt, source.readAll()) + excerpt.text);
    }
    yield messages;
  }
}

function paddingBefore({ start }: Description, input: Buffer): string {
  const before = input.toString('utf8', 0, start);
  const { line, column } = positionAt(before, before.length);
  return '\n'.repeat(line - 1) + ' '.repeat(column - 1);
}

/** JSON on a pipe is waited for until a second message starts or the input ends. */
function isStream({ format, source, excerpts }: Described): boolean {
  if (excerpts) return excerpts.length > 1;
  if (format === 'text')
    return HEADING.test(source.peek(1).toString('latin1', 0, SAMPLE_BYTES)) || source.readAll().includes('\n# record ');
  for (let head = source.peek(1); ; ) {
    const text = head.toString('latin1');
    const start = skipSpace(text, 0);
    if (text[start] === '{' && skipSpace(text, outlineObject(text, start).end) < text.length) return true;
    const more = source.peek(head.length < SAMPLE_BYTES ? head.length + 1 : 4 * head.length);
    if (more.length === head.length) return false;
    head = more;
  }
}

/** The one type that has every top-level name of the opening messages, and parses them. */
function findType(described: Described, search: TypeSearch, options: ParseOptions): MessageType {
  const sample = sampleOf(described);
  const text = sample.excerpts?.[0]?.text ?? sample.source.readAll().toString('latin1', 0, SAMPLE_BYTES);
  const outline = described.format === 'json' ? outlineObject : outlineFields;
  const names = outline(text, skipSpace(text, 0)).names.filter((name) => /^[A-Za-z_]/.test(name));
  const hasNames = (type: MessageType) => names.every(expecting({ type }).hasField);
  const parses = (type: MessageType) => {
    try {
      Array.from(parse(sample, type, { ...options, isGuess: true }));
      return true;
    } catch (error) {
      if (error instanceof TfwireError) return false;
      throw error;
    }
  };
  const likely = likelyTypes(search).filter(hasNames);
  const first = likely.find(parses);
  if (first) return settleType([first], search);
  const named = allTypes(search.schema).filter((type) => !type.name.startsWith('tfwire.') && hasNames(type));
  const parsing = named.filter(parses);
  // If none parses, the mistake is best explained by a type that the names allow; the common ones have short names.
  const nearest = likely[0] ?? named.sort((a, b) => a.name.length - b.name.length)[0];
  if (parsing.length === 0 && nearest && !search.prefer)
    within(search.name, () => [...parse(sample, nearest, options)]);
  return settleType(parsing.length === 0 && nearest ? [nearest] : parsing, search);
}

/** The whole messages that have arrived, or else all of the input. */
function sampleOf(described: Described): Described {
  const { format, source, excerpts } = described;
  if (excerpts) return { ...described, excerpts: excerpts.slice(0, 64) };
  const head = source.peek(1).subarray(0, SAMPLE_BYTES);
  const end = format === 'json' ? head.lastIndexOf('}\n{') + 1 : head.lastIndexOf('\n# record ');
  const isWhole = end > 0 && (format === 'json' || HEADING.test(head.toString('latin1', 0, end)));
  return { format, source: sourceOf(isWhole ? head.subarray(0, end) : source.readAll()) };
}
