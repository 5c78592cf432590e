import { writeWhole } from '../../base/digits.ts';
import { capture, NOWHERE, Out, Piece } from '../../base/out.ts';
import { NO_COLOR, type Palette } from '../../base/palette.ts';
import type { Sink } from '../../base/sink.ts';
import type { MessageType } from '../../schema/message-type.ts';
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
   * have printed what comes before it, and with none of the message printed in JSON.
   */
  print(bytes: Uint8Array): MessageFacts;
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
  return printerOn(out, options.palette, (bytes) => print(type, bytes));
}

/** The printer whose messages `print` writes into `out`. */
export function printerOn(out: Out, palette: Palette | undefined, print: Printer['print']): Printer {
  const [before, after] = codesOf((palette ?? NO_COLOR).faint);
  const opening = new Piece(`${before}# record `);
  const closing = new Piece(`${after}\n`);
  return {
    print,
    write: (text) => out.text(text),
    heading(record) {
      if (record > 1) out.byte(NEWLINE);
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

/** Prints messages of any type into `out`, as `Printer.print` describes. */
export function messagePrinter(
  out: Out,
  options: PrintOptions,
): (type: MessageType, bytes: Uint8Array) => MessageFacts {
  const { format, palette = NO_COLOR, defaults = false, protoNames = false, discardUnknown = false, schema } = options;
  const settings = { palette, defaults, protoNames, discardUnknown, schema };
  if (format !== 'json') {
    const printer =
      format === 'text' ? new TextPrinter(out, palette, discardUnknown) : new PrettyPrinter(out, settings);
    let { onDoubt } = options;
    return (type, bytes) => {
      const validation = new Validation(type, bytes);
      if (options.strict && !validation.damage) refuseUnknown(validation, options);
      walk(validation, printer, defaults);
      if (validation.damage) throw damageError(validation, schema);
      if (onDoubt && validation.unknownFields > validation.fields) {
        const doubt = `most of the fields are unknown to ${type.shortName}`;
        out.flush();
        onDoubt([doubt, likelyCause(validation, schema)].filter(Boolean).join(': '));
        onDoubt = undefined;
      }
      return validation;
    };
  }

  const admit = (type: MessageType, bytes: Uint8Array, levels?: number): Validation => {
    const validation = new Validation(type, bytes, { levels, refuseNonUtf8: true });
    if (validation.damage) throw damageError(validation, schema);
    if (options.strict || !discardUnknown) refuseUnknown(validation, options);
    return validation;
  };
  const printer = new JsonPrinter(out, { ...settings, admit });
  let rehearsal: JsonPrinter | undefined;
  return (type, bytes) => {
    const validation = admit(type, bytes);
    // A well-known type may turn out to have no JSON form, and that must be found before the line is begun.
    if (validation.hasWellKnown) {
      const idle = rehearsal ?? new JsonPrinter(new Out(NOWHERE), { ...settings, admit });
      rehearsal = undefined;
      walk(validation, idle, defaults);
      rehearsal = idle;
    }
    walk(validation, printer, defaults);
    out.byte(NEWLINE);
    return validation;
  };
}

export function refuseUnknown({ type, bytes, unknownFields }: Validation, { strict, schema }: PrintOptions): void {
  if (unknownFields === 0) return;
  const advice = strict
    ? 'without --strict, unknown fields are printed by number'
    : 'JSON has no form for unknown fields; see them with --format text, or drop them with --discard-unknown';
  throw damageError(new Validation(type, bytes, { refuseUnknown: true }), schema, advice);
}
