import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TfwireError } from '../../../src/base/error.ts';
import { Validation } from '../../../src/proto/binary/validation.ts';
import { wholeMessage } from '../../../src/proto/binary/values.ts';
import { MessageDiffer } from '../../../src/proto/diff/messages.ts';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { loadUserSchema } from '../../../src/schema/user-schema.ts';
import { anyMessage, SAMPLE_DIR } from '../binary/wire.ts';

const schema = loadUserSchema(['modern.proto', 'legacy.proto'], [SAMPLE_DIR]);

function differences(type, a, b) {
  const paths = [];
  const differ = new MessageDiffer(type, { rtol: 0, atol: 0, schema }, ({ path }) => paths.push(path));
  differ.compare(...[a, b].map((bytes) => wholeMessage(new Validation(type, bytes))));
  return paths;
}

describe.each(['sample.Modern', 'sample.Legacy', 'tensorflow.eager.Operation'])('a random %s', (name) => {
  const type = schema.findType(name);
  const print = (bytes, format) => formatMessage(type, bytes, { format, schema, discardUnknown: format === 'json' });
  const messages = anyMessage(type, { depth: 2 });

  it('prints the same after encode has read it back, in either format', () => {
    const property = fc.property(anyMessage(type, { unknown: true, depth: 2 }), (bytes) => {
      for (const format of ['text', 'json']) {
        const printed = print(bytes, format);
        expect(print(parseMessage(type, printed, { schema, format }), format)).toBe(printed);
      }
    });
    fc.assert(property, { seed: 5, numRuns: 200 });
  });

  it('has no difference from its own text, however its fields were shuffled and repeated', () => {
    const property = fc.property(messages, (bytes) => {
      expect(differences(type, bytes, parseMessage(type, print(bytes, 'text'), { schema }))).toEqual([]);
    });
    fc.assert(property, { seed: 6, numRuns: 200 });
  });

  it('gets a placed error, if any, when its text is mangled', () => {
    const junk = fc.string({ unit: fc.constantFrom(...'{}[]<>:,;"\'\\#-.019exn \n'), maxLength: 3 });
    const formats = fc.constantFrom('text', 'json');
    const property = fc.property(messages, formats, fc.nat(), fc.nat(3), junk, (bytes, format, place, cut, put) => {
      const text = print(bytes, format);
      const at = place % (text.length + 1);
      try {
        parseMessage(type, text.slice(0, at) + put + text.slice(at + cut), { schema, format });
      } catch (error) {
        expect(error).toBeInstanceOf(TfwireError);
        expect(error.message).toMatch(/^line \d+, column \d+: /);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 400 });
  });
});
