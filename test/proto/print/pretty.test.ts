import textformat from 'protobufjs/ext/textformat.js';
import { describe, expect, test } from 'vitest';
import { capture } from '../../../src/base/out.ts';
import { parseMessage } from '../../../src/proto/encode/parse-message.ts';
import { createPrinter, formatMessage } from '../../../src/proto/print/printer.ts';
import { typeNamed } from '../../../src/schema/type-source.ts';
import { int, join, len, nest, packedFloats, sample } from '../binary/wire.ts';

const typeOf = (name) => typeNamed(name) ?? typeNamed(`tensorflow.${name}`) ?? sample(name);
const pretty = (name, bytes) => formatMessage(typeOf(name), bytes, { format: 'pretty' });
const shape = (...sizes) => len(2, ...sizes.map((size) => len(2, int(1, size))));
const stringTensor = (bytes) => join(int(1, 7), shape(), len(8, bytes));
const REQUEST = join(int(1, 2), len(2, int(1, 90_000)));

describe('comments', () => {
  test('show a nested tensor as numpy would', () => {
    const tensor = join(int(1, 1), shape(2, 3), len(4, packedFloats([1, 2, 3, 4, 5, 6.5])));
    expect(pretty('AttrValue', len(8, tensor))).toMatch(
      /^tensor \{\n {2}# float32\[2,3\]\n {2}# \[\[1\. {2}2\. {2}3\. \]\n {2}# {2}\[4\. {2}5\. {2}6\.5\]\]\n {2}dtype/,
    );
  });

  test('say why a tensor is not valid, and print its fields all the same', () => {
    expect(pretty('TensorProto', join(int(1, 1), shape(2), len(4, 'abc')))).toMatch(/^# not a valid tensor: .*"abc"$/s);
  });

  test('do not call a tensor invalid when it is only past a limit of ours', () => {
    expect(pretty('TensorProto', join(int(1, 1), shape(2 ** 60)))).toMatch(/^# too large to show: .*2\^53/);
  });

  test('do not read the content of a tensor as text', () => {
    expect(pretty('TensorProto', join(int(1, 4), shape(2), len(4, 'é')))).not.toContain('é');
  });

  test('keep their margin on the blank lines of a tensor', () => {
    expect(pretty('AttrValue', len(8, int(1, 3), shape(2, 1, 1), int(7, 5)))).toContain(
      '  # [[[5]]\n  #\n  #  [[5]]]\n',
    );
  });

  test('invent no values for a tensor that was cut', () => {
    const cut = join(int(1, 1), shape(3), len(5, packedFloats([1, 2, 3]))).subarray(0, -2);
    const text = capture((sink) => {
      const printer = createPrinter(typeOf('TensorProto'), { format: 'pretty' }, sink);
      expect(() => printer.print(cut)).toThrow('float_val');
      printer.flush();
    });
    expect(text).toMatch(/^[^#]*float_val: \[1, 2\]\n$/);
  });

  test.each([
    ['WorkerHeartbeatResponse', [], '# health_status: OK'],
    ['WorkerHeartbeatResponse', int(1, 9), 'health_status: 9  # not a value that tensorflow.WorkerHealth lists'],
    ['WorkerHeartbeatResponse', len(3, 'größe'), '# health_status: OK\nhostname: "gr\\303\\266\\303\\237e"  # größe'],
    ['WatchdogConfig', int(1, 5_400_000), 'timeout_ms: 5400000  # 1h30m'],
    ['WatchdogConfig', int(1, -1), 'timeout_ms: -1  # disarmed'],
    ['WatchdogConfig', len(1, 'x'), '# unknown: field 1 (int64 timeout_ms) came as length-delimited bytes\n1: "x"'],
    ['NodeExecStats', int(2, 951827696123456), 'all_start_micros: 951827696123456  # 2000-02-29 12:34:56.123 UTC'],
    ['google.protobuf.Timestamp', int(1, 86_400), '# 1970-01-02T00:00:00Z\nseconds: 86400'],
    ['Demanding', int(2, 1), '# the required field id is missing\nrest: 1'],
  ])('%#: on %s', (name, bytes, text) => {
    expect(pretty(name, Buffer.from(bytes))).toBe(text);
  });

  test('cannot be escaped by data', () => {
    const hostile = 'é\nid: 666\r\x1b[2J\u009b\u2028\u202e';
    const any = join(len(1, 'x/tensorflow.NodeDef'), len(2, len(1, hostile)));
    for (const [name, bytes] of [
      ['eager.Operation', join(len(2, hostile), len(10, len(2, int(1, 7), shape(2), len(8, hostile))))],
      ['google.protobuf.Any', any],
      ['google.protobuf.FieldMask', len(1, hostile)],
    ]) {
      const text = pretty(name, bytes);
      expect(text).not.toMatch(/[^\P{Cc}\n]|[\u2028\u202e]/u);
      expect(textformat.fromText(typeOf(name).reflection, text).toJSON()).toEqual(
        typeOf(name).reflection.decode(bytes).toJSON(),
      );
    }
  });
});

describe('serialized messages', () => {
  const operation = (name) => join(len(2, name), len(10, len(2, stringTensor(REQUEST))));

  test('open in the input of a heartbeat, and of no other op', () => {
    const request = len(3, len(2, operation('WorkerHeartbeat')));
    const text = pretty('eager.EnqueueRequest', join(request, len(3, len(2, len(10, len(2, stringTensor(REQUEST)))))));
    expect(text.replace(/^ +/gm, '')).toContain(
      '# WorkerHeartbeatRequest {\n#   shutdown_mode: WAIT_FOR_COORDINATOR\n#   watchdog_config {\n#     timeout_ms: 90000  # 1m30s\n#   }\n# }\n',
    );
    expect(text.match(/HeartbeatRequest/g)).toHaveLength(1);
    expect(pretty('eager.Operation', operation('Identity'))).not.toContain('shutdown_mode');
  });

  test('are called a guess where no op says what they are', () => {
    expect(pretty('eager.SendTensorOp', len(2, stringTensor(REQUEST)))).toContain(
      '# perhaps a WorkerHeartbeatRequest {',
    );
    expect(pretty('eager.SendTensorOp', len(2, stringTensor('hello')))).not.toContain('Heartbeat');
  });

  test('open in Event.graph_def, or are said to be damaged', () => {
    expect(pretty('Event', len(4, len(1, len(1, 'a'))))).toContain(
      '\n# GraphDef {\n#   node {\n#     name: "a"\n#   }\n# }',
    );
    expect(pretty('Event', len(4, [0x0a, 0x05]))).toContain('# not a GraphDef: at its byte 0, wanted 5 bytes');
  });

  test('stop opening at the nesting limit', () => {
    const anys = nest(2, 150, Buffer.alloc(0), (number, inner) =>
      join(len(1, '/google.protobuf.Any'), len(number, inner)),
    );
    expect(pretty('google.protobuf.Any', anys)).toContain('not opened: it lies deeper than the limit of 100');
  });
});

describe('long payloads are left out so that the text no longer parses', () => {
  test.each([
    ['TensorProto', join(int(1, 4), shape(5000), len(4, Buffer.alloc(5000, 7))), '5,000 bytes in all'],
    ['TensorProto', join(int(1, 1), shape(5000), len(5, packedFloats(Array(5000).fill(1)))), '4,996 more left out'],
    ['Int64List', len(1, Buffer.alloc(101, 1)), '1 more left out'],
    ['LogMessage', len(2, 'x'.repeat(5000)), '5,000 bytes in all'],
  ])('%#: in a %s', (name, bytes, words) => {
    const text = pretty(name, bytes);
    expect(text).toContain(words);
    expect(text.length).toBeLessThan(1500);
    expect(() => textformat.fromText(typeOf(name).reflection, text)).toThrow();
  });
});

describe('short things go on one line', () => {
  const reprint = (name, text) => pretty(name, parseMessage(typeOf(name), text));

  test.each([
    ['NodeDef', 'attr { key: "s" value { shape { dim { size: 2 } dim { size: 3 } } } }'],
    ['Features', 'feature { key: "a" value { float_list { value: [1, 2.5] } } }\nfeature { key: "b" value {} }'],
    ['Features', 'feature { key: "a" value { bytes_list { value: "\\303\\251" } } }  # é'],
    ['Features', 'feature {\n  key: "\\303\\251"  # é\n  value { int64_list { value: 3 } }\n}'],
    ['Features', `feature {\n  key: "${'k'.repeat(60)}"\n  value { int64_list { value: [1, 2] } }\n}`],
    ['AttrValue', 'tensor { dtype: DT_INT32 tensor_shape {} int_val: 7 }'],
    ['AttrValue', 'tensor { dtype: DT_HALF tensor_shape {} half_val: 15872 }  # float16[]  1.5'],
    ['TensorProto', '# int32[3]\ndtype: DT_INT32\ntensor_shape { dim { size: 3 } }\nint_val: [1, 2, 3]'],
    ['TensorProto', '# int32[3]  [1 2 2]\ndtype: DT_INT32\ntensor_shape { dim { size: 3 } }\nint_val: [1, 2]'],
  ])('%s: %s', (name, text) => expect(reprint(name, text)).toBe(text));

  test('a histogram is drawn', () => {
    const text = reprint('HistogramProto', 'min: 0 max: 2 num: 4 bucket_limit: [1, 2] bucket: [1, 3]');
    expect(text).toMatch(/^# +█+\n(#.*\n)+# 0 +4 values +2\nmax: 2/);
  });

  test('a long string is cut short in its comment', () => {
    expect(pretty('LogMessage', len(2, 'é'.repeat(200)))).toMatch(/ {2}# é{64}\.\.\.$/);
  });
});

test.each([
  ['bytes', 'BytesList'],
  ['numbers', 'FloatList'],
])('a change to %s that are left out still shows', (_, name) => {
  const payloads = [[], [500], [500, 600], [600]].map((flipped) =>
    packedFloats(Array.from({ length: 1000 }, (_, index) => (flipped.includes(index) ? -1 : 1))),
  );
  expect(new Set(payloads.map((payload) => pretty(name, len(1, payload)))).size).toBe(4);
});
