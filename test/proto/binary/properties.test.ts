import fc from 'fast-check';
import protojson from 'protobufjs/ext/protojson.js';
import textformat from 'protobufjs/ext/textformat.js';
import { describe, expect, test } from 'vitest';
import { TfwireError } from '../../../src/base/error.ts';
import { NO_COLOR } from '../../../src/base/palette.ts';
import { createInspector } from '../../../src/proto/inspect/inspector.ts';
import { resolvePath } from '../../../src/proto/path/resolve.ts';
import { createPrinter, formatMessage } from '../../../src/proto/print/printer.ts';
import { Schema } from '../../../src/schema/lookup.ts';
import { builtInType } from '../../../src/schema/type-source.ts';
import { anyDamaged, anyMessage, sample } from './wire.ts';

/** TFWIRE_FUZZ=100 makes every run a hundred times longer. */
const runs = (count) => ({ seed: 7, numRuns: count * Number(process.env.TFWIRE_FUZZ ?? 1) });

const meaning = ({ reflection: type }, message) =>
  type.toObject(message, { longs: String, bytes: String, arrays: true, objects: true });
/** Text and JSON give a float the digits it needs, which protobufjs keeps as a double until it is encoded. */
const settled = (type, message) => meaning(type, type.reflection.decode(type.reflection.encode(message).finish()));

describe.each(['Modern', 'Legacy'])('%s messages with shuffled, repeated and unknown fields', (name) => {
  const type = sample(name);
  const messages = anyMessage(type, { unknown: true });

  test('mean in JSON what they mean to protobufjs', () => {
    const agrees = fc.property(messages, fc.boolean(), fc.boolean(), (bytes, defaults, protoNames) => {
      const json = formatMessage(type, bytes, { format: 'json', discardUnknown: true, defaults, protoNames });
      expect(settled(type, protojson.fromJsonString(type.reflection, json))).toEqual(
        settled(type, type.reflection.decode(bytes)),
      );
    });
    fc.assert(agrees, runs(200));
  });

  test.each(['text', 'pretty'])('mean in %s what they mean to protobufjs', (format) => {
    const agrees = fc.property(messages, fc.boolean(), (bytes, defaults) => {
      const text = formatMessage(type, bytes, { format, discardUnknown: true, defaults });
      expect(settled(type, textformat.fromText(type.reflection, text))).toEqual(
        settled(type, type.reflection.decode(bytes)),
      );
    });
    fc.assert(agrees, runs(150));
  });
});

describe.each([
  ['Modern', sample('Modern')],
  ['Legacy', sample('Legacy')],
  ['Operation', builtInType('tensorflow.eager.Operation')],
  ['Event', builtInType('tensorflow.Event')],
  ['Value', builtInType('google.protobuf.Value')],
])('damaged %s messages', (_, type) => {
  const schema = new Schema();
  const inputs = fc.oneof(anyDamaged(anyMessage(type, { unknown: true })), fc.uint8Array({ maxLength: 30 }));

  function attempt(create, bytes, isTyped = true) {
    const chunks = [];
    const printer = create({ write: (data) => chunks.push(Buffer.from(data)) });
    let error: TfwireError | undefined;
    try {
      printer.print(bytes);
    } catch (thrown) {
      if (!(thrown instanceof TfwireError)) throw thrown;
      error = thrown;
      expect(`${error.kind} ${error.message}`).toMatch(/^input byte \d+/);
      expect(error.message).not.toMatch(/undefined|NaN (?!s)/);
      // The path in an error is one that --field takes.
      if (isTyped && error.report.path) resolvePath(type, error.report.path);
    }
    printer.flush();
    const output = Buffer.concat(chunks).toString();
    expect(output).toMatch(/^$|\n$/);
    expect(output).not.toMatch(/[^\P{Cc}\n]/u);
    return { output, error };
  }

  test('print or are refused with a place, and never break a line', () => {
    const holds = fc.property(inputs, (bytes) => {
      const [text, pretty, json] = ['text', 'pretty', 'json'].map((format) =>
        attempt((sink) => createPrinter(type, { format, discardUnknown: format === 'json' }, sink), bytes),
      );
      expect(pretty.error?.message).toBe(text.error?.message);
      expect(text.output.match(/\{( {2}# group.*)?$/gm)?.length).toBe(text.output.match(/^ *\}$/gm)?.length);
      if (text.error) expect(json.error).toBeDefined();
      if (json.error) expect(json.output).toBe('');
      else JSON.parse(json.output);
    });
    fc.assert(holds, runs(300));
  });

  test('can be inspected', () => {
    const holds = fc.property(inputs, fc.constantFrom(type, undefined), (bytes, given) => {
      const [, json] = ['pretty', 'json'].map((format) =>
        attempt((sink) => createInspector({ type: given, format, palette: NO_COLOR, schema }, sink), bytes, false),
      );
      const { fields, damage } = JSON.parse(json.output);
      expect(Boolean(damage)).toBe(Boolean(json.error));
      if (!damage) expect(fields.reduce((sum, { length }) => sum + length, 0)).toBe(bytes.length);
    });
    fc.assert(holds, runs(60));
  });
});
