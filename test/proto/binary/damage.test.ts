import { describe, expect, test } from 'vitest';
import { checkMessage } from '../../../src/proto/binary/check.ts';
import { formatMessage } from '../../../src/proto/print/printer.ts';
import { Schema } from '../../../src/schema/lookup.ts';
import { builtInType } from '../../../src/schema/type-source.ts';
import { float64, group, hex, int, join, len, nest, sample, tag, varint } from './wire.ts';

function errorOf(type, bytes) {
  try {
    checkMessage(type, bytes, new Schema());
  } catch (error) {
    return error;
  }
  throw new Error('the bytes were accepted');
}

describe('an error says where, what was wanted and what came', () => {
  test.each([
    [hex('08 01 00'), 'byte 2: wanted a field tag, but got 0x00, and no field has the number 0'],
    [len(17, hex('0f')), 'byte 3, field child: wanted a field tag, but got 0x0f, and there is no wire type 7'],
    [hex('08 01 80'), 'byte 2: wanted a field tag, but the data ends in the middle of it'],
    [hex('88 80 80 80 80 00 01'), 'byte 0: wanted a field tag of at most 32 bits, but got 0x888080808000'],
    [hex('0c'), 'byte 0: wanted a field tag, but got 0x0c, which closes a group 1 that is not open'],
    [join(tag(50, 3), int(1, 1)), 'byte 0, field 50: wanted the end of this group, but the data ends first'],
    [hex('61 00 00'), 'byte 0, field a_double: wanted an 8-byte number, but the data ends after 2 bytes'],
    [hex(`08 ${'ff'.repeat(10)} 01`), 'byte 0, field an_int32: wanted a varint, but it runs on for more than 10 bytes'],
    [
      join(tag(15, 2), varint(2 ** 31)),
      'byte 0, field some_bytes: wanted a length, but got one past the limit of 2 GiB',
    ],
    [
      join(tag(15, 2), varint(2 ** 31 - 1), 'ab'),
      'byte 0, field some_bytes: wanted 2,147,483,647 bytes, but the data ends after 2',
    ],
    [
      join(len(17, hex('72 05 61')), int(1, 1)),
      'byte 3, field child.a_string: wanted 5 bytes, but the message around it ends after 1',
    ],
    [len(17, int(1, 1), int(2, 1)).subarray(0, -2), 'byte 0, field child: wanted 4 bytes, but the data ends after 2'],
    [len(17, hex('72 05 61')), 'byte 3, field child.a_string: wanted 5 bytes, but the message around it ends after 1'],
    [len(26, hex('00 00 00 00 00')), 'byte 7, field floats: wanted whole float values, but 1 byte is left over'],
    [
      join(len(22), len(22, len(27, 'a'), len(27, 'é', [0xe2, 0x41]))),
      'byte 10, field children[1].strings[1]: wanted UTF-8 text, but got 0xe2 after 2 good bytes',
    ],
    [
      len(30, len(1, 'k'), len(2, hex('08'))),
      'byte 8, field by_name["k"].an_int32: wanted a varint, but the message around it ends there',
    ],
  ])('%#', (bytes, message) => {
    expect(errorOf(sample('Modern'), bytes)).toMatchObject({ kind: 'input', message });
  });
});

describe('the hint names the likely cause', () => {
  const good = join(int(1, 1), len(2, float64(1, 1700000000.1), int(2, 10)), len(3, 'tpu-0'));
  test.each([
    ['stray newline', join(good, '\n')],
    ['last 2 bytes', join(good, '\r\n')],
    ['cut short', good.subarray(0, -2)],
    ['--framing grpc', join([0, 0, 0, 0, good.length], good)],
    ['--framing delimited', join([good.length], good)],
    ['--framing tfrecord', join([good.length], Buffer.alloc(11), good, 'crc!')],
    ['--from hex', good.toString('base64')],
    ['zero bytes', join(good, Buffer.alloc(9))],
    ['CRLF', Buffer.from(good.toString('latin1').replaceAll('\n', '\r\n'), 'latin1')],
    ['ef bf bd', good.toString()],
    ['iconv', good.toString('latin1')],
    ['another encoding', len(3, Buffer.from('größe', 'latin1'))],
    [
      'wrong type; these bytes fit tensorflow.eager.Operation',
      join(int(1, 4), len(2, 'NoOp'), len(5, len(1, 'T'), len(2, int(6, 1)))),
    ],
  ])('%s', (words, bytes) => {
    expect(errorOf(builtInType('tensorflow.WorkerHeartbeatResponse'), Buffer.from(bytes)).hint).toContain(words);
  });
});

describe('nesting', () => {
  const groups = (depth) => nest(50, depth, Buffer.alloc(0), group);

  test('stops at 100 levels, of messages or of groups', () => {
    for (const build of [(depth) => nest(17, depth), groups]) {
      expect(() => checkMessage(sample('Modern'), build(100))).not.toThrow();
      expect(errorOf(sample('Modern'), build(101)).message).toContain('limit of 100');
    }
    expect(errorOf(sample('Modern'), Buffer.alloc(1e6, 0x0b)).message).toContain('limit of 100');
  });

  /** How many bytes printing reads, which unlike time is the same on every run. */
  function readsOf(type, bytes) {
    let reads = 0;
    const counted = new Proxy(bytes, {
      get(target, key) {
        if (/^\d/.test(String(key))) reads++;
        return typeof target[key] === 'function' ? target[key].bind(target) : target[key];
      },
    });
    formatMessage(type, counted, { format: 'json' });
    return reads;
  }

  const fields = join(...Array.from({ length: 2000 }, (_, index) => int(index % 2 ? 1 : 200, 1)));
  test.each([
    ['merged messages', (inner) => join(len(9, inner), len(9), int(1, 1))],
    ['groups out of order', (inner) => join(group(6, len(2, inner), int(1, 1)), int(1, 1))],
  ])('costs no more for %s when they are deep', (_, wrap) => {
    const [shallow, deep] = [1, 50].map((depth) =>
      readsOf(
        sample('Legacy'),
        nest(0, depth, fields, (_, inner) => wrap(inner)),
      ),
    );
    expect(shallow).toBeGreaterThan(fields.length);
    expect(deep).toBeLessThan(1.5 * shallow);
  });
});
