import fc from 'fast-check';
import { spell } from '../../src/base/out.ts';
import { frameTfRecord } from '../../src/input/frames/tfrecord.ts';
import { codec } from '../../src/schema/codec.ts';
import { DTYPES, dtypeByName } from '../../src/tensor/core/dtype.ts';
import { elementsOf } from '../../src/tensor/core/elements.ts';
import { formatSpec } from '../../src/tensor/core/spec.ts';
import { elementCount, fromContent, fromStrings, stringsOf } from '../../src/tensor/core/tensor.ts';
import { writeSummary } from '../../src/tensor/display/summary.ts';
import { writeTensorJson } from '../../src/tensor/formats/json/write-json.ts';
import { decodeNpyArrays } from '../../src/tensor/formats/npy/npy-read.ts';
import { parseTensorValues } from '../../src/tensor/formats/printed/parse-values.ts';
import { encodeSummaryEvent, encodeVersionEvent, scalarValue } from '../../src/tensor/formats/summary.ts';

export const SEEDED = { seed: 20, numRuns: 400 };

export const make = (text, dtype?, shape?) => parseTensorValues(text, dtype && dtypeByName(dtype), shape);

/** A serialized TensorProto with exactly these fields. */
export function proto(dtype, shape, fields = {}) {
  const id = typeof dtype === 'number' ? dtype : dtypeByName(dtype).id;
  const tensorShape = { dim: shape.map((size) => ({ size })) };
  return Buffer.from(codec('tensorflow.TensorProto').encode({ dtype: id, tensorShape, ...fields }));
}

export function valuesOf(tensor) {
  return tensor.ends
    ? stringsOf(tensor).map((bytes) => Buffer.from(bytes).toString('latin1'))
    : [...elementsOf(tensor)];
}

/** What two tensors must share to be equal, however each is stored. */
export const meaning = (tensor) => [formatSpec(tensor), valuesOf(tensor)];

export function jsonOf(tensor) {
  const parts = [];
  writeTensorJson(tensor, { write: (data) => parts.push(Buffer.from(data)) });
  return Buffer.concat(parts).toString();
}

/** Numeric and string tensors of random bits: whole or with a repeating end, aligned or not. */
export const anyTensor = fc
  .record({
    dtype: fc.constantFrom(...DTYPES.filter(({ message }) => !message)),
    shape: fc.array(fc.integer({ min: 0, max: 5 }), { maxLength: 3 }),
    keep: fc.integer({ min: 1, max: 40 }),
    offset: fc.nat(3),
  })
  .chain(({ dtype, shape, keep, offset }) => {
    const stored = Math.min(keep, elementCount(shape));
    if (dtype.kind === 'string') {
      const text = fc.string({ unit: 'binary' }).map((each) => Buffer.from(each));
      const strings = fc.array(fc.oneof(text, fc.uint8Array()), { minLength: stored, maxLength: stored });
      return strings.map((each) => fromStrings(shape, each));
    }
    const length = offset + stored * dtype.byteSize;
    return fc
      .uint8Array({ minLength: length, maxLength: length, max: dtype.kind === 'bool' ? 1 : 255 })
      .map((bytes) => ({ ...fromContent(dtype, [stored], bytes.subarray(offset)), shape }));
  });

/** A .npy file with these header values, and data given as hex. */
export function npy(descr, shape, hex, { fortran = 'False', major = 1 } = {}) {
  const header = `{'descr': ${descr}, 'fortran_order': ${fortran}, 'shape': ${shape}, }\n`;
  const length = String.fromCharCode(header.length).padEnd(major === 1 ? 2 : 4, '\0');
  const lead = `\x93NUMPY${String.fromCharCode(major)}\0${length}`;
  return Buffer.concat([Buffer.from(lead + header, 'latin1'), Buffer.from(hex.replaceAll(' ', ''), 'hex')]);
}

/** The first array of a .npy file. */
export const decodeNpy = (bytes) => [...decodeNpyArrays(bytes)][0];

/** An event file with a record for each `[step, { tag: value }]`. */
export function eventFile(steps) {
  const events = steps.map(([step, scalars]) =>
    encodeSummaryEvent(
      1,
      step,
      Object.entries(scalars).map(([tag, value]) => scalarValue(tag, value)),
    ),
  );
  return Buffer.concat([encodeVersionEvent(1), ...events].flatMap(frameTfRecord));
}

export const formatSummary = (tensor, options?) => spell((out) => writeSummary(tensor, out, options));
