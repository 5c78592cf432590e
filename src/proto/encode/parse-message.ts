import { messageOf, TfwireError } from '../../base/error.ts';
import { advance, type Position, positionAt, withLineFeeds } from '../../base/position.ts';
import { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { checkBulk } from './bulk.ts';
import { mayBeMisread } from './json-pitfalls.ts';
import { parseWithLibrary } from './library.ts';
import { Mistake } from './mistake.ts';
import type { SourceFormat } from './outline.ts';
import { review } from './review.ts';
import { type ViewSettings, Views } from './views.ts';

export interface ParseOptions extends Partial<ViewSettings> {
  /** Without it, `formatOf` decides. */
  readonly format?: SourceFormat | undefined;
  /** Skips fields, and in JSON enum values, that the type has no name for. */
  readonly discardUnknown?: boolean | undefined;
}

/** Parses one message. `origin` is where `text` starts in its file. */
export type MessageParser = (text: string, origin?: Position) => Uint8Array;

/** As `decode` prints an unknown field. Seeing one early saves a parse that is bound to fail. */
const NUMBERED_FIELD = /\n *\d+(?::| \{)/;

/** JSON if it opens like an object or a list of them, and text format otherwise. */
export function formatOf(text: string): SourceFormat {
  return /^\s*(?:\{|\[\s*\{)/.test(text) ? 'json' : 'text';
}

/** Text format or ProtoJSON to wire bytes. A mistake is an input error that opens with "line L, column C". */
export function parseMessage(type: MessageType, text: string, options: ParseOptions = {}): Uint8Array {
  const clean = text.replace(/^\ufeff/, '');
  return createParser(type, options.format ?? formatOf(clean), options)(clean);
}

/** For many messages of one type. */
export function createParser(type: MessageType, format: SourceFormat, options: ParseOptions = {}): MessageParser {
  const { schema = new Schema(), discardUnknown = false } = options;
  const views = new Views(format, { ...options, schema });
  const view = views.of(type.reflection!);
  const encode = (text: string) => view.encode(parseWithLibrary(view, text, format, discardUnknown)).finish();
  // Unreviewed JSON could lose the fields of an Any with no "@type", or gain zeros for missing required fields.
  const alwaysReview = format === 'json' && (views.hasAny || views.hasRequired);

  const needsReview = (text: string) =>
    format === 'json' ? alwaysReview || mayBeMisread(text) : NUMBERED_FIELD.test(text);

  const encodeOrExplain = (text: string) => {
    try {
      return encode(needsReview(text) ? review(view, text, views, { discardUnknown, triesValues: false }) : text);
    } catch {
      // A full review finds the fault and its place, or respells what was refused.
      return encode(review(view, text, views, { discardUnknown, triesValues: true }));
    }
  };

  return (source, origin = { line: 1, column: 1 }) => {
    const text = withLineFeeds(source);
    try {
      checkBulk(text, format);
      return encodeOrExplain(text);
    } catch (error) {
      const mistake = error instanceof Mistake ? error : new Mistake(0, messageOf(error).replace(/^\./, ''));
      const { line, column } = advance(origin, positionAt(text, mistake.at));
      const place = `line ${line}, column ${column}`;
      throw new TfwireError('input', `${place}: ${mistake.message}`, { hint: mistake.hint, cause: error });
    }
  };
}
