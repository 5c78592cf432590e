import type { Sink } from '../../base/bytes.ts';
import { writeWhole } from '../../base/digits.ts';
import { capture, NOWHERE, Out, PackedText } from '../../base/out.ts';
import { NO_COLOR, type Palette } from '../../base/palette.ts';
import { type MessageType, UNTYPED } from '../../schema/message-type.ts';
import type { TypeSource } from '../../schema/type-source.ts';
import { damageError, type MessageFacts } from '../binary/check.ts';
import { likelyCause } from '../binary/likely-cause.ts';
import { Validation } from '../binary/validation.ts';
import { walk } from '../binary/walker.ts';
import { JsonPrinter } from './json.ts';
import { PrettyPrinter } from './pretty.ts';
import { codesOf } from './scalars.ts';
import { NEWLINE, TextPrinter } from './text.ts';

export const FORMATS = ['pretty', 'text', 'json'] as const;
export type Format = (typeof FORMATS)[number];

export interface PrintOptions {
  readonly format: Format;
  readonly palette?: Palette | undefined;
  /** Also print the fields that are absent because they are zero. */
  readonly defaults?: boolean | undefined;
  /** Key JSON by the names in the .proto file, not by their camelCase forms. */
  readonly protoNames?: boolean | undefined;
  readonly discardUnknown?: boolean | undefined;
  /** In JSON, write each TensorProto as a tensor's JSON, which `encode` does not read. */
  readonly tensorValues?: boolean | undefined;
  /** Makes an unknown field an error in every format. */
  readonly strict?: boolean | undefined;
  /** Hears, once, that a message printed as `pretty` or `text` had mostly unknown fields. */
  readonly onDoubt?: ((message: string) => void) | undefined;
  /** The built-in types serve when this is left out, though an error then suggests no other type. */
  readonly schema?: TypeSource | undefined;
}

export interface Printer {
  /**
   * Prints one serialized message; JSON ends it with a newline. Damage throws an input error, once `pretty` and `text`
   * have printed what comes before it, and with none of the message printed in JSON. It takes what `soundMessage` gave too.
   */
  print(message: Uint8Array | Validation): MessageFacts;
  /** Puts text of the caller's own between messages. */
  write(text: string): void;
  /** Puts `# record N` before a message of a stream. `encode` cuts text into messages at these lines. */
  heading(record: number): void;
  /** Output is buffered until this is called, after an error too. */
  flush(): void;
}

export function createPrinter(type: MessageType, options: PrintOptions, sink: Sink): Printer {
  const out = new Out(sink);
  const print = messagePrinter(out, options);
  return printerOn(out, options.palette, (message) => print(type, message));
}

/** The printer whose messages `print` writes into `out`. */
export function printerOn(out: Out, palette: Palette | undefined, print: Printer['print']): Printer {
  const [before, after] = codesOf((palette ?? NO_COLOR).faint);
  const opening = new PackedText(`${before}# record `);
  const closing = new PackedText(`${after}\n`);
  let isFirst = true;
  return {
    print,
    write: (text) => out.text(text),
    heading(record) {
      if (!isFirst) out.byte(NEWLINE);
      isFirst = false;
      out.put(opening);
      writeWhole(out, record);
      out.put(closing);
    },
    flush: () => out.flush(),
  };
}

/** One message as a string, with no final newline. */
export function formatMessage(type: MessageType, bytes: Uint8Array, options: PrintOptions): string {
  const text = capture((sink) => {
    const printer = createPrinter(type, options, sink);
    printer.print(bytes);
    printer.flush();
  });
  return text.slice(0, -1);
}

/** One message as `{ name: "a" op: "b" }`. */
export function formatOneLine(type: MessageType, bytes: Uint8Array): string {
  const text = formatMessage(type, bytes, { format: 'text' });
  // The marks on unknown fields are comments, which would swallow the rest of the line.
  return text === '' ? '{}' : `{ ${text.replace(/(?: {2}# [^"\n]*)?(?:\n *|$)/g, ' ').trimEnd()} }`;
}

type MessageWriter = (type: MessageType, message: Uint8Array | Validation) => MessageFacts;

/** Prints messages of any type into `out`, as `Printer.print` describes. */
export function messagePrinter(out: Out, options: PrintOptions): MessageWriter {
  if (options.format !== 'json') return textWriter(out, options);
  const write = jsonWriter(out, options);
  return (type, message) => {
    const facts = write(type, message);
    out.byte(NEWLINE);
    return facts;
  };
}

function settingsOf(options: PrintOptions) {
  const { palette = NO_COLOR, defaults = false, protoNames = false, discardUnknown = false, schema } = options;
  return { palette, defaults, protoNames, discardUnknown, schema, tensorValues: options.tensorValues === true };
}

function textWriter(out: Out, options: PrintOptions): MessageWriter {
  const settings = settingsOf(options);
  const { palette, discardUnknown, defaults, schema } = settings;
  const printer =
    options.format === 'text' ? new TextPrinter(out, palette, discardUnknown) : new PrettyPrinter(out, settings);
  let { onDoubt } = options;
  return (type, message) => {
    const validation = message instanceof Validation ? message : new Validation(type, message);
    if (options.strict && !validation.damage) refuseUnknown(validation, options);
    walk(validation, printer, defaults);
    if (validation.damage) throw damageError(validation, schema);
    if (onDoubt && validation.unknownFields > validation.fields && type !== UNTYPED) {
      const doubt = `most of the fields are unknown to ${type.shortName}`;
      out.flush();
      onDoubt([doubt, likelyCause(validation, schema)].filter(Boolean).join(': '));
      onDoubt = undefined;
    }
    return validation;
  };
}

/** Writes ProtoJSON with no newline after it. */
export function jsonWriter(out: Out, options: PrintOptions): MessageWriter {
  const admit = (type: MessageType, message: Uint8Array | Validation, levels?: number): Validation => {
    const validation = soundMessage(type, message, options, levels);
    if (!options.discardUnknown) refuseUnknown(validation, options);
    return validation;
  };
  const settings = { ...settingsOf(options), admit };
  const printer = new JsonPrinter(out, settings);
  let rehearsal: JsonPrinter | undefined;
  return (type, message) => {
    const validation = admit(type, message);
    // A well-known type may turn out to have no JSON form, and that must be found before the line is begun.
    if (validation.hasWellKnown) {
      const idle = rehearsal ?? new JsonPrinter(new Out(NOWHERE), settings);
      rehearsal = undefined;
      walk(validation, idle, settings.defaults);
      rehearsal = idle;
    }
    walk(validation, printer, settings.defaults);
    return validation;
  };
}

/** Throws an input error if the message is damaged, or if `options` refuse it. */
export function soundMessage(
  type: MessageType,
  message: Uint8Array | Validation,
  options: Pick<PrintOptions, 'strict' | 'schema'> & { readonly format: string },
  levels?: number,
): Validation {
  if (message instanceof Validation) return message;
  const validation = new Validation(type, message, { levels, refuseNonUtf8: options.format === 'json' });
  if (validation.damage) throw damageError(validation, options.schema);
  if (options.strict) refuseUnknown(validation, options);
  return validation;
}

function refuseUnknown(
  { type, bytes, unknownFields }: Validation,
  { strict, schema }: Pick<PrintOptions, 'strict' | 'schema'>,
): void {
  if (unknownFields === 0) return;
  const advice = strict
    ? 'without --strict, unknown fields are printed by number'
    : 'JSON has no form for unknown fields; see them with --format text, or drop them with --discard-unknown';
  throw damageError(new Validation(type, bytes, { refuseUnknown: true }), schema, advice);
}
