// test/interop/tensor-files.test.ts checks both directions against TensorFlow.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { compress } from 'snappyjs';
import { expect, test } from 'vitest';
import { maskedCrc32c } from '../../src/base/crc32c.ts';
import { varintBytes } from '../../src/tensor/core/string-content.ts';
import { Checkpoint } from '../../src/tensor/formats/checkpoint/read.ts';
import { WHOLE_AXIS } from '../../src/tensor/formats/checkpoint/slices.ts';
import { decodeTable } from '../../src/tensor/formats/checkpoint/table.ts';
import { encodeCheckpoint, mergeCheckpoints } from '../../src/tensor/formats/checkpoint/write.ts';
import { tempDir } from '../support/cli.ts';
import { anyTensor, make, meaning } from './support.ts';

function save(tensors, prefix = join(tempDir(), 'model')) {
  for (const { path, bytes } of encodeCheckpoint(prefix, tensors)) writeFileSync(path, bytes);
  return new Checkpoint(prefix);
}

const columns = (text, start, length) => ({
  name: 'w',
  tensor: make(text),
  slice: { fullShape: [2, 3], extents: [WHOLE_AXIS, { start, length }] },
});

test('any tensors read back under their names', () => {
  const prefix = join(tempDir(), 'model');
  fc.assert(
    fc.property(fc.array(anyTensor, { maxLength: 4 }), (tensors) => {
      const checkpoint = save(
        tensors.map((tensor, index) => ({ name: `é${9 - index}`, tensor })),
        prefix,
      );
      expect(
        checkpoint
          .names()
          .reverse()
          .map((name) => meaning(checkpoint.read(name))),
      ).toEqual(tensors.map(meaning));
    }),
    { seed: 20, numRuns: 60 },
  );
});

test('slices in several shards are joined, and any part of them can be read', () => {
  const parts = [save([columns('[[3], [6]]', 2, 1)]), save([columns('[[1, 2], [4, 5]]', 0, 2)])];
  expect(() => parts[0].read('w')).toThrow('2 of the 6 elements');
  const prefix = join(tempDir(), 'merged');
  expect(() => mergeCheckpoints(prefix, [parts[0], parts[0]])).toThrow('twice');
  const { moves, index } = mergeCheckpoints(prefix, parts);
  for (const { from, to } of moves) renameSync(from, to);
  writeFileSync(index.path, index.bytes);
  const merged = new Checkpoint(prefix);
  expect(meaning(merged.read('w'))).toEqual(['int32[2,3]', [1, 2, 3, 4, 5, 6]]);
  expect(
    meaning(
      merged.read('w', [
        { start: 1, length: 1 },
        { start: 1, length: 2 },
      ]),
    ),
  ).toEqual(['int32[1,2]', [5, 6]]);
});

test('a change to any byte of a shard is found, and spoils only its own tensor', () => {
  const checkpoint = save([
    { name: 'a', tensor: make('["x", "yz"]') },
    { name: 'b', tensor: make('7') },
  ]);
  const path = `${checkpoint.prefix}.data-00000-of-00001`;
  const sound = readFileSync(path);
  for (let at = 0; at < sound.length; at++) {
    writeFileSync(path, sound.with(at, sound[at] ^ 1));
    const [spoilt, spared] = at < sound.length - 4 ? 'ab' : 'ba';
    expect(() => checkpoint.read(spoilt)).toThrow(expect.objectContaining({ status: 'DATA_LOSS' }));
    expect(() => checkpoint.read(spared)).not.toThrow();
  }
  writeFileSync(path, sound.subarray(0, -1));
  expect(() => checkpoint.read('b')).toThrow('past the end');
});

test('a change to any byte of the index is refused or harmless', () => {
  const { prefix } = save([{ name: 'a', tensor: make('[1, 2]') }]);
  const sound = readFileSync(`${prefix}.index`);
  for (let at = 0; at < sound.length; at++) {
    writeFileSync(`${prefix}.index`, sound.with(at, sound[at] ^ 0x84));
    let outcome;
    try {
      outcome = meaning(new Checkpoint(prefix).read('a')).join();
    } catch (error) {
      outcome = error.status;
    }
    expect(['int32[2],1,2', 'DATA_LOSS'], `byte ${at}`).toContain(outcome);
  }
});

test('a table may have snappy blocks, and keys that share a prefix', () => {
  const block = (entries, type) => {
    const plain = Buffer.from([...entries, 0, 0, 0, 0, 1, 0, 0, 0]);
    const stored = Buffer.from([...(type === 1 ? compress(plain) : plain), type, 0, 0, 0, 0]);
    stored.writeUInt32LE(maskedCrc32c(stored, 0, stored.length - 4), stored.length - 4);
    return stored;
  };
  const data = block(Buffer.from('\x00\x02\x01ab1\x01\x01\x01c2'), 1);
  const index = block([0, 1, 2, 0x62, 0, data.length - 5], 0);
  const footer = Buffer.alloc(48);
  footer.set([0, 0, ...varintBytes(data.length), index.length - 5]);
  footer.writeBigUInt64LE(0xdb4775248b80fb57n, 40);
  expect(decodeTable(Buffer.concat([data, index, footer])).join(' ')).toBe('ab,1 ac,2');
});
