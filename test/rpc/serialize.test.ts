import fc from 'fast-check';
import { expect, test } from 'vitest';
import { serialize } from '../../src/rpc/serialize.ts';
import { codec } from '../../src/schema/codec.ts';

test('gives the bytes that protobufjs does, whatever the size of the payloads', () => {
  const response = codec('tensorflow.eager.EnqueueResponse');
  const size = fc.oneof(fc.nat(200), fc.integer({ min: 4090, max: 4100 }), fc.integer({ min: 16_300, max: 16_400 }));
  const payload = fc.tuple(size, fc.nat(255)).map(([length, fill]) => Buffer.alloc(length, fill));
  const tensor = fc.record({
    dtype: fc.nat(30),
    tensorContent: payload,
    stringVal: fc.array(payload, { maxLength: 3 }),
  });
  const reply = fc.record({ tensor: fc.array(tensor, { maxLength: 3 }), device: fc.array(fc.string()) });
  fc.assert(
    fc.property(fc.array(reply, { maxLength: 4 }), (queueResponse) => {
      const serialized = serialize(response, { queueResponse });
      const frame = Buffer.alloc(5 + serialized.length);
      serialized.copy(frame, 5);
      expect(frame.subarray(5).equals(response.encode({ queueResponse }))).toBe(true);
    }),
    { seed: 11 },
  );
});
