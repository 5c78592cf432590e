import protobuf from 'protobufjs/light.js';
import { expect, test } from 'vitest';
import { codec } from '../../src/schema/codec.ts';
import { builtIn, TOP_LEVEL_NAMES } from '../../src/schema/registry.ts';

test('a codec writes the bytes that the wire format specifies', () => {
  const bytes = codec('tensorflow.WorkerHeartbeatRequest').encode({
    shutdownMode: 2,
    watchdogConfig: { timeoutMs: -1 },
  });
  expect(Buffer.from(bytes).toString('hex')).toBe('0802120b08ffffffffffffffffff01');
});

test('finds nested types, and only by their exact name', () => {
  expect(builtIn('tensorflow.eager.Operation.Input')).toBeInstanceOf(protobuf.Type);
  expect(builtIn('Operation')).toBeUndefined();
  expect(builtIn('tensorflow.constructor')).toBeUndefined();
});

test('every declaration resolves when built on demand', () => {
  for (const name of TOP_LEVEL_NAMES) expect(builtIn(name)?.fullName).toBe(`.${name}`);
});
