import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TfwireError } from '../../../src/base/error.ts';
import { chooseReading, readAs } from '../../../src/input/pasted/choose.ts';
import { judgeFor } from '../../../src/input/pasted/judge.ts';
import { spellerFor } from '../../../src/input/pasted/spell.ts';
import { fitsType } from '../../../src/proto/binary/check.ts';
import { Schema } from '../../../src/schema/lookup.ts';

const judgeOf = (name) => judgeFor('auto', (bytes) => fitsType(new Schema().findType(name), bytes));
const TENSOR = judgeOf('TensorProto');
const hexOf = (reading) => reading.parts?.map((part) => part.toString('hex')).join(' ') ?? reading;
const read = (text, judge = TENSOR) => hexOf(chooseReading(Buffer.from(text), judge, false));

const MESSAGE = `08fd01223061622063642e2e2e${'00'.repeat(37)}27225c`;
const DUMPS = readFileSync(new URL('dumps.txt', import.meta.url), 'utf8')
  .split(/^\$ /m)
  .slice(1)
  .map((part) => [part.slice(0, part.indexOf('\n')), part.slice(part.indexOf('\n') + 1)]);

const SHORT = '08fd0122026162';
const SPELLINGS = [
  '08fd0122026162',
  '0x08FD0122026162',
  '08 fd 01\n22 02 61 62',
  '08fd0\n122026162',
  '08\u00a0fd\u00a001 22 02 61 62',
  '`CP0BIgJhYg==`',
  '```text\n08fd0122026162\n```',
  '08:fd:01:22:02:61:62',
  '08-FD-01-22-02-61-62',
  '08fd 0122 0261 62',
  '8 fd 1 22 2 61 62',
  '0x08, 0xfd, 0x1, 0x22, 0x02, 0x61, 0x62,',
  '0x080xfd0x010x220x020x610x62',
  '\\x08\\xfd\\x01\\x22\\x02\\x61\\x62',
  '\\x08 \\xfd \\x01 \\x22 \\x02 \\x61 \\x62',
  '0000   08 fd 01 22 02 61 62                              ...".ab',
  '0030  08 fd 01 22 02 61 62   ···"·ab',
  '\t0x0000:  08fd 0122 0261 62    ...".ab',
  '00000000  08 fd 01 22 02 61 62                              |...".ab|',
  'CP0BIgJhYg==',
  'CP0BIgJhYg',
  '"CP0BIgJhYg=="',
  "b'CP0BIgJhYg==\\n'",
  "bytes.fromhex('08fd0122026162')",
  '\\010\\375\\001\\"\\002ab',
  '"\\b\\375\\1\\"\\2ab"',
  `b'\\x08\\xfd\\x01"\\x02ab'`,
  `data = (b'\\x08\\xfd\\x01'\n        b'"\\x02ab')`,
  `bytearray(b'\\x08\\xfd\\x01"\\x02ab')`,
  `tf.Tensor(b'\\x08\\xfd\\x01"\\x02ab', shape=(), dtype=string)`,
  `<tf.Tensor: shape=(), dtype=string, numpy=b'\\x08\\xfd\\x01"\\x02ab'>`,
  `<tf.Tensor: shape=(1,), dtype=string, numpy=\narray([b'\\x08\\xfd\\x01"\\x02ab'],\n      dtype=object)>`,
  `array(b'\\x08\\xfd\\x01"\\x02ab', dtype='|S7')`,
  `np.bytes_(b'\\x08\\xfd\\x01"\\x02ab')`,
  "['0x8', '0xfd', '0x1', '0x22', '0x2', '0x61', '0x62']",
  JSON.stringify(`b'\\x08\\xfd\\x01"\\x02ab'`),
  JSON.stringify('\\010\\375\\001\\"\\002ab'),
  '\\\\x08\\\\xfd\\\\x01\\\\x22\\\\x02ab',
  '$1 = "\\b\\375\\001\\"\\002ab"',
  '$2 = 0x555555558010 <data> "\\b\\375\\001\\"\\002ab"',
  '$3 = {0x8, 0xfd, 0x1, 0x22, 0x2, 0x61, 0x62}',
  '0x4010 <data>:\t0x08\t0xfd\t0x01\t0x22\n0x4014 <data+4>:\t0x02\t0x61\t0x62',
  '[8, 253, 1, 34, 2, 97, 98]',
  '8,253,1,34,2,97,98',
  '[8, -3, 1, 34, 2, 97, 98]',
  'byte[] b = new byte[] {8, (byte) 0xfd, 1, 34, 2, 97, 98};',
  'Array(8, -3, 1, 34, 2, 97, 98)',
  '[8 253 1 34 2 97 98]',
  '[]byte{0x8, 0xfd, 0x1, 0x22, 0x2, 0x61, 0x62}',
  'let b: [u8; 7] = [8, 253, 1, 34, 2, 97, 98];',
  'vec![8, 253, 1, 34, 2, 97, 98]',
  '[08, fd, 01, 22, 02, 61, 62]',
  '<Buffer 08 fd 01 22 02 61 62>',
  'Uint8Array(7) [\n  8, 253, 1, 34,\n  2,  97, 98\n]',
  'Buffer.from([8, 253, 1, 34, 2, 97, 98])',
  '{"type":"Buffer","data":[8,253,1,34,2,97,98]}',
  'array([  8, 253,   1,  34,   2,  97,  98], dtype=uint8)',
  'tf.Tensor([  8 253   1  34   2  97  98], shape=(7,), dtype=uint8)',
];

describe.each([
  ['as printed', (text) => text],
  ['with old line ends and a trailing space', (text) => `${text.replaceAll('\n', '\r')}\r `],
  ['saved on Windows', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}\r\n\r\n`],
])('%s', (_how, save) => {
  it.each(DUMPS)('%s', (_command, dump) => expect(read(save(dump))).toBe(MESSAGE));
  it.each(SPELLINGS)('%s', (text) => expect(read(save(text))).toBe(SHORT));
});

it('takes a list of literals for several messages', () => {
  expect(read("tf.Tensor([b'\\x08\\x01' b'' b'\\x08\\x02'], shape=(3,), dtype=string)")).toBe('0801  0802');
});

it('does not take a last column of characters for cells', () => {
  const dump = `0000  22 1e ${'00 '.repeat(13)}00  "...............\n0010  ${'61 62 20 '.repeat(5)}61  ab ab ab ab ab a`;
  expect(read(dump)).toBe(`221e${'00'.repeat(14)}${'616220'.repeat(5)}61`);
});

it.each([
  ['08 fd 01 22 02 ...', /column 16: an ellipsis/],
  ['CP0BIgJh…', /ellipsis/],
  ['<Buffer 08 01 ... 11 more bytes>', /ellipsis/],
  ['[  8   1 ...  97  98]', /ellipsis/],
  ["[b'\\x08\\x01' ... b'\\x08\\x02']", /ellipsis/],
  [`b'\\x08\\x01"\\x20ab...'`, /ellipsis/],
  [`b'\\x08\\x01"\\x02a`, /never closed/],
  ['[8, 1, 34', /never closed/],
  ['[8, 1', /never closed/],
  ['0x4040 <buf>:\t0x0108', /not bytes in hex/],
  ['0x4040 <buf>:\t56\t20\t56\t17', /not bytes in hex/],
  ['[8, 1, 256]', /256 is not a byte/],
  ['08fd012202616', /odd number of hex digits/],
  ['08 fd 01 22 02 6l 62', /column 17: expected a hex digit but found "l"/],
  ["b'\\x08\\q'", /\\q is not an escape/],
  ["b'\\x08\\x01' was sent", /other text follows/],
  ['CAE=\nCAI=', /more base64 follows/],
  ['00000000: 0801 2202  ..".\n00000008: 6162       ab', /line 2, column 1: offset 00000008 does not follow/],
  ['00000000: 02220108     6261                    ..".ab', /cell/],
  ['00000000: 00001000 00000001    ..', /xxd -b/],
  ['00000000  00 00  |..|\n*\nfffffff0', /limit of 500 MiB/],
])('refuses %s', (text, reason) => expect(() => read(text)).toThrow(reason));

it.each([
  '08fd0122026162.',
  'CP0BIgJhYg==;',
  '“CP0BIgJhYg==”',
  '<08fd0122026162>',
  'payload=08fd0122026162',
  'payload: CP0BIgJhYg==',
  '"payload": "CP0BIgJhYg==",',
  '2024-01-02 12:00:00.123: I tensorflow/core/x.cc:12] bytes: 08 fd 01 22 02 61 62',
  `INFO:tensorflow:got b'\\x08\\xfd\\x01"\\x02ab'.`,
  `>>> t.SerializeToString()\nb'\\x08\\xfd\\x01"\\x02ab'`,
  '08fd0\n    122026162',
])('takes the value out of the line %j', (line) => expect(read(line)).toBe(SHORT));

it('reads a literal that is wrapped at any column', () => {
  const literal = `b'\\x08\\xfd\\001"\\x02ab'`;
  for (let at = 2; at < literal.length; at++) {
    expect(read(`${literal.slice(0, at)}\r\n${literal.slice(at)}`)).toBe(SHORT);
  }
});

it.each(['dtype: 0801', 'dtype: DT_FLOAT', 'tensor_content: "\\010\\001"', '# a note: CAE='])(
  'does not take a value out of the text format %j',
  (text) => expect(read(text)).toBe('text'),
);

describe('choosing', () => {
  it('stops when two readings are different valid messages', () => {
    const judge = judgeFor('auto', () => true);
    expect(() => read('48 10\n', judge)).toThrow(/both as hex \(2 bytes: 48 10\) and as a list of bytes .*30 0a/);
    expect(hexOf(readAs(Buffer.from('48 10'), 'decimal', judge))).toBe('300a');
  });

  it('stops when a character may be a byte or its UTF-8', () => {
    expect(() => read('"\\u0010\\u00c8\\u0001"', judgeOf('Event'))).toThrow(/10 c3 88 01\) and .*10 c8 01\)/);
    expect(read('"\\u001a\\u0002\\u00e9"', judgeOf('Event'))).toBe('1a02c3a9');
  });

  it('does not take a quote that is never closed for a field', () => {
    expect(() => read('"\\n\\004loss\\022\\003Add', judgeOf('NodeDef'))).toThrow('never closed');
  });

  it('judges a long paste by whole words', () => {
    expect(read('1001\n'.repeat(900), judgeOf('Event'))).toBe('1001'.repeat(900));
  });

  it('lets the type settle it', () => {
    expect(read('48 10\n', judgeOf('Operation'))).toBe('4810');
    expect(read('48 10\n', judgeOf('AttrValue'))).toBe('300a');
  });

  it.each([`\n ${'deadbeef'.repeat(4)}`, `\n\n${'a'.repeat(10)}`, '\n\thostname:', `\n"{"a":"${'b'.repeat(26)}"}`])(
    'leaves printable binary alone: %j',
    (text) => expect(read(text, judgeOf('NodeDef'))).toBe(Buffer.from(text).toString('hex')),
  );

  it.each([
    ['dtype: DT_FLOAT', 'text'],
    ['# saved\ntensor_shape {}', 'text'],
    ['float_val: [1, 2]', 'text'],
    ['tensor_shape{dim{}}', 'text'],
    ['15: 1', 'text'],
    ['\ufeff{ "dtype": 1 }', 'json'],
    ['{}\n', 'json'],
  ])('knows %j for %s', (text, prose) => expect(read(text)).toBe(prose));
});

it('reads back whatever encode writes, in any number of pieces', () => {
  const pieces = fc.array(fc.uint8Array({ maxLength: 12 }), { maxLength: 4 });
  const form = fc.constantFrom('hex', 'base64', 'escaped', 'python');
  const property = fc.property(pieces, form, (parts, to) => {
    const speller = spellerFor(to);
    const text = Buffer.concat(
      [...parts.map((part) => speller.spell(Buffer.from(part))), speller.finish()].map((piece) => Buffer.from(piece)),
    );
    expect(hexOf(readAs(text, to === 'python' ? 'escaped' : to, TENSOR))).toBe(Buffer.concat(parts).toString('hex'));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

it('fails on mangled pastes only with an error of its own', () => {
  const splice = fc.tuple(
    fc.nat(400),
    fc.nat(6),
    fc.string({ unit: fc.constantFrom(...`0189afx*\\'"[](){}<>:,.= \n-é`) }),
  );
  const samples = fc.constantFrom(...SPELLINGS, ...DUMPS.map(([, dump]) => dump));
  const form = fc.constantFrom('auto', 'hex', 'base64', 'escaped', 'decimal');
  const property = fc.property(samples, fc.array(splice, { maxLength: 3 }), form, (sample, splices, from) => {
    const text = splices.reduce(
      (t, [at, cut, put]) => t.slice(0, at % t.length) + put + t.slice((at % t.length) + cut),
      sample,
    );
    try {
      if (from === 'auto') read(text);
      else readAs(Buffer.from(text), from, TENSOR);
    } catch (error) {
      expect(error).toBeInstanceOf(TfwireError);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 4000 });
});

it.each([' ', '0', '\\', "'", "b'' ", '[', '(', 'a', '=', 'AA==', '\n', '0000000 \n', '0000  00\n', '#', '\\x00 '])(
  'is not slowed down by a megabyte of %j',
  (unit) => {
    const started = process.cpuUsage();
    for (const opening of ['', "b'", '[8', '00000000: 00']) {
      try {
        read(`${opening}${unit.repeat(2 ** 20 / unit.length)}!`);
      } catch (error) {
        expect(error).toBeInstanceOf(TfwireError);
      }
    }
    expect(process.cpuUsage(started).user).toBeLessThan(5e6);
  },
);
