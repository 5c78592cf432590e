import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TfwireError } from '../../../src/base/error.ts';
import { spellerFor } from '../../../src/input/pasted/spell.ts';
import { read as readInput } from '../read.ts';

const read = async (text, type = 'TensorProto', options = {}) => (await readInput(text, type, options)).hex;

const MESSAGE = `08fd01223061622063642e2e2e${'00'.repeat(37)}27225c`;
const DUMPS = readFileSync(new URL('dumps.txt', import.meta.url), 'utf8')
  .split(/^\$ /m)
  .slice(1)
  .map((part) => [part.slice(0, part.indexOf('\n')), part.slice(part.indexOf('\n') + 1)]);

const SHORT = '08fd0122026162';
const SPELLINGS = [
  '08fd0122026162',
  '0x08FD0122026162',
  '\\x08fd0122026162',
  "X'08FD0122026162'",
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
  it.each(DUMPS)('%s', async (_command, dump) => expect(await read(save(dump))).toBe(MESSAGE));
  it.each(SPELLINGS)('%s', async (text) => expect(await read(save(text))).toBe(SHORT));
});

it('takes a list of literals for several messages', async () => {
  expect(await read("tf.Tensor([b'\\x08\\x01' b'' b'\\x08\\x02'], shape=(3,), dtype=string)")).toBe('0801  0802');
});

it('does not take a last column of characters for cells', async () => {
  const dump = `0000  22 1e ${'00 '.repeat(13)}00  "...............\n0010  ${'61 62 20 '.repeat(5)}61  ab ab ab ab ab a`;
  expect(await read(dump)).toBe(`221e${'00'.repeat(14)}${'616220'.repeat(5)}61`);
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
  ['[8, 1], 34, 2, 97, 98]', /not one value/],
  ['[8, 1, 256]', /256 is not a byte/],
  ['08fd012202616', /odd number of hex digits/],
  ['08 fd 01 22 02 6l 62', /column 17: expected a hex digit but found "l"/],
  ["b'\\x08\\q'", /\\q is not an escape/],
  ['CAE=CAI=', /more base64 follows|not one value/],
  ['Uint8Array(8) [ 8, 2 ]', /says 8 bytes, but holds 2/],
  ['let b: [u8; 3] = [8, 2];', /says 3 bytes/],
  ['unsigned char b[] = {0x08, 0x02};\nunsigned int b_len = 3;', /says 3 bytes/],
  ['tf.Tensor([8 2], shape=(4,), dtype=uint8)', /says 4 bytes/],
  ['<tf.Tensor: shape=(4,), dtype=uint8, numpy=array([8, 2], dtype=uint8)>', /says 4 bytes/],
  ["tf.Tensor([b'\\x08\\x01' b''], shape=(3,), dtype=string)", /says 3 strings, but holds 2/],
  ['00000000: 0801 2202  ..".\n00000008: 6162       ab', /line 2, column 1: offset 00000008 does not follow/],
  ['00000000: 02220108     6261                    ..".ab', /cell/],
  ['00000000: 00001000 00000001    ..', /xxd -b/],
  ['00000000  00 00  |..|\n*\nfffffff0', /limit of 500 MiB/],
])('refuses %s', async (text, reason) => expect(await read(text)).toMatch(reason));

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
])('takes the value out of the line %j', async (line) => expect(await read(line)).toBe(SHORT));

it('reads a literal that is wrapped at any column', async () => {
  const literal = `b'\\x08\\xfd\\001"\\x02ab'`;
  for (let at = 2; at < literal.length; at++) {
    expect(await read(`${literal.slice(0, at)}\r\n${literal.slice(at)}`)).toBe(SHORT);
  }
});

it.each(['dtype: 0801', 'dtype: DT_FLOAT', 'tensor_content: "\\010\\001"', '# a note: CAE='])(
  'does not take a value out of the text format %j',
  async (text) => expect((await readInput(text, 'TensorProto')).envelope.form).toBe('text'),
);

describe('choosing', () => {
  it('stops when two readings are different valid messages', async () => {
    expect(await read('48 10\n', 'Event')).toMatch(/both as hex \(2 bytes: 48 10\) and as a list of bytes .*30 0a/);
    expect(await read('48 10', 'Event', { from: 'decimal' })).toBe('300a');
  });

  it('stops when a character may be a byte or its UTF-8', async () => {
    expect(await read('"\\u0010\\u00c8\\u0001"', 'Event')).toMatch(/10 c3 88 01\) and .*10 c8 01\)/);
    expect(await read('"\\u001a\\u0002\\u00e9"', 'Event')).toBe('1a02c3a9');
  });

  it('does not take a quote that is never closed for a field', async () => {
    expect(await read('"\\n\\004loss\\022\\003Add', 'NodeDef')).toMatch('never closed');
  });

  it('judges a long paste by whole words', async () => {
    expect(await read('1001\n'.repeat(900), 'Event')).toBe('1001 '.repeat(900).trim());
  });

  it('lets the type settle it', async () => {
    expect(await read('48 10\n', 'Operation')).toBe('4810');
    expect(await read('48 10\n', 'AttrValue')).toBe('300a');
  });

  it.each([`\n ${'deadbeef'.repeat(4)}`, `\n\n${'a'.repeat(10)}`, '\n\thostname:', `\n"{"a":"${'b'.repeat(26)}"}`])(
    'leaves printable binary alone: %j',
    async (text) => expect(await read(text, 'NodeDef')).toBe(Buffer.from(text).toString('hex')),
  );

  it.each([
    ['dtype: DT_FLOAT', 'text'],
    ['# saved\ntensor_shape {}', 'text'],
    ['float_val: [1, 2]', 'text'],
    ['tensor_shape{dim{}}', 'text'],
    ['15: 1', 'text'],
    ['\ufeff{ "dtype": 1 }', 'json'],
    ['{}\n', 'json'],
  ])('knows %j for %s', async (text, prose) =>
    expect((await readInput(text, 'TensorProto')).envelope.form).toBe(prose),
  );
});

it('reads back whatever encode writes, in any number of pieces', async () => {
  const pieces = fc.array(fc.uint8Array({ maxLength: 12 }), { maxLength: 4 });
  const form = fc.constantFrom('hex', 'base64', 'escaped', 'python', 'decimal');
  const property = fc.asyncProperty(pieces, form, async (parts, to) => {
    const speller = spellerFor(to);
    const text = Buffer.concat(
      [...parts.map((part) => speller.spell(Buffer.from(part))), speller.finish()].map((piece) => Buffer.from(piece)),
    );
    const options = { from: to === 'python' ? 'escaped' : to, framing: 'none', raw: true };
    expect(await read(text, 'TensorProto', options)).toBe(Buffer.concat(parts).toString('hex'));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

it('fails on mangled pastes only with an error of its own', async () => {
  const splice = fc.tuple(
    fc.nat(400),
    fc.nat(6),
    fc.string({ unit: fc.constantFrom(...`0189afx*\\'"[](){}<>:,.= \n-é`) }),
  );
  const samples = fc.constantFrom(...SPELLINGS, ...DUMPS.map(([, dump]) => dump));
  const form = fc.constantFrom('auto', 'hex', 'base64', 'escaped', 'decimal');
  const property = fc.asyncProperty(
    samples,
    fc.array(splice, { maxLength: 3 }),
    form,
    async (sample, splices, from) => {
      const text = splices.reduce(
        (t, [at, cut, put]) => t.slice(0, at % t.length) + put + t.slice((at % t.length) + cut),
        sample,
      );
      expect(await read(text, 'TensorProto', { from })).toBeTypeOf('string');
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 2000 });
});

// Work that grew with the square of the size would not end within the test's time limit.
it
  .runIf(process.env.TFWIRE_LONG)
  .each([
    ' ',
    '0',
    '\\',
    "'",
    "b'' ",
    '[',
    '(',
    'a',
    '=',
    'AA==',
    '\n',
    '0000000 \n',
    '0000  00\n',
    '#',
    '\\x00 ',
    'a{',
    '{"a":',
    'a: 1 ',
    '[1 ',
    '/*',
  ])('is not slowed down by a megabyte of %j', async (unit) => {
  for (const opening of ['', "b'", '[8', '00000000: 00', 'x] ']) {
    expect(await read(`${opening}${unit.repeat(2 ** 20 / unit.length)}!`)).toBeTypeOf('string');
  }
});

describe('lines', () => {
  it.each([
    ['1001\n1002\n', '1001 1002'],
    ['EAE=\r\nEAI=', '1001 1002'],
    ['[16, 1]\n[16, 2]', '1001 1002'],
    ["b''\nb'\\x10\\x02'", ' 1002'],
    ['1001\n\n1002\n# a note\n1003\n$ ', '1001 1002 1003'],
  ])('%j are a message each', async (text, hex) => expect(await read(text, 'Event')).toBe(hex));

  it('says when they were joined', async () => {
    const notices = ['read in as hex, with 2 lines joined into one value'];
    expect(await readInput('1001\n1a0161\n', 'Event')).toMatchObject({ hex: '10011a0161', notices });
    expect(await readInput('1001\n1a0161\n', 'Event', { from: 'hex' })).toMatchObject({ notices });
  });

  it('gives those before a bad one, and then its place', async () => {
    const { messages, error } = await readInput('1001\n1002\n\n10z3\n', 'Event');
    expect(messages).toEqual(['1001', '1002']);
    expect(error).toContain('in: line 4, column 3: expected a hex digit');
  });

  it('gives each as it arrives', async () => {
    const head = Buffer.from('1001\n1002\n');
    function* chunks() {
      yield head;
      throw new TfwireError('io', 'read on');
    }
    const peek = (count) => (count > head.length ? expect.fail('waited for more') : head);
    expect((await readInput({ name: 'pipe', peek, chunks }, 'Event')).messages).toEqual(['1001', '1002']);
  });
});

it.each(['', '\n'])('says that %j is empty', async (text) => {
  expect(await readInput(text, 'Event')).toMatchObject({ messages: [''], notices: ['in is empty'] });
});
