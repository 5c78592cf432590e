// Damaged input must give a tensor that prints, or one of our own errors: never a crash, a hang or a huge allocation.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TfwireError } from '../../src/base/error.ts';
import { formatHeatmap } from '../../src/tensor/display/heatmap.ts';
import { formatValues } from '../../src/tensor/display/values.ts';
import { parseObject, splitObjects } from '../../src/tensor/formats/json/json-stream.ts';
import { tensorFromJson } from '../../src/tensor/formats/json/read-json.ts';
import { encodeNpy } from '../../src/tensor/formats/npy/npy-write.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { decodeTensor, encodeTensor } from '../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import { anyTensor, decodeNpy, formatSummary, jsonOf, npy } from './support.ts';

const RUNS = { seed: Number(process.env.TFWIRE_SEED ?? 20), numRuns: Number(process.env.TFWIRE_CASES ?? 600) };

const insertion = fc.oneof(
  fc.uint8Array({ maxLength: 3 }),
  fc
    .constantFrom('\xff\xff\xff\xff\x0f', '99999999999', '0', '[', ']', ',', '>', 'U', '"', '\\', 'j', '-')
    .map((text) => Buffer.from(text, 'latin1')),
);
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), insertion), { minLength: 1, maxLength: 3 });

function damage(bytes, changes) {
  return changes.reduce((before, [place, cut, added]) => {
    const at = place % (before.length + 1);
    return Buffer.concat([before.subarray(0, at), added, before.subarray(at + cut)]);
  }, bytes);
}

function unlessRefused(work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    return undefined;
  }
}

const asNpy = (tensor) =>
  unlessRefused(() => Buffer.concat(encodeNpy(tensor))) ??
  npy("'>U1'", '(2, 1)', '00000061 000000e9', { fortran: 'True', major: 2 });

test.each([
  ['TensorProto', encodeTensor, decodeTensor],
  ['.npy', asNpy, decodeNpy],
  [
    'JSON',
    (tensor) => Buffer.from(jsonOf(tensor)),
    (bytes) => [...splitObjects([bytes])].flat().map(parseObject).map(tensorFromJson)[0],
  ],
  ['printed values', (tensor) => Buffer.from(formatValues(tensor)), (bytes) => parseTensorValues(bytes.toString())],
])('the %s reader', (_, write, read) => {
  let accepted = 0;
  fc.assert(
    fc.property(anyTensor, edits, (original, changes) => {
      const tensor = unlessRefused(() => read(damage(write(original), changes)));
      if (!tensor) return;
      accepted++;
      const text = formatSummary(tensor) + formatValues(tensor) + (unlessRefused(() => formatHeatmap(tensor)) ?? '');
      expect(text).not.toMatch(/undefined|[^\P{Cc}\n]/u);
      expect(encodeTensor(tensor).length).toBeLessThan(10_000);
    }),
    RUNS,
  );
  expect(accepted).toBeGreaterThan(RUNS.numRuns / 200);
  expect(accepted).toBeLessThan(RUNS.numRuns);
});
