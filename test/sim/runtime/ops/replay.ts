// Runs on a simulated worker the calls that test/interop/ops/run_cases.py ran on TensorFlow, and compares the outcomes.
import { isDeepStrictEqual } from 'node:util';
import { Code, codeName } from '../../../../src/rpc/status.ts';
import { codec } from '../../../../src/schema/codec.ts';
import { elementsOf } from '../../../../src/tensor/core/elements.ts';
import { formatSpec } from '../../../../src/tensor/core/spec.ts';
import { stringsOf } from '../../../../src/tensor/core/tensor.ts';
import { fromTensorProto } from '../../../../src/tensor/formats/tensor-proto/tensor-proto.ts';
import * as m from '../messages.ts';

/** Written by `TFWIRE_RECORD=1 npx vitest run test/interop/ops/ops.test.ts`. */
export const RECORDED_CALLS = new URL('recorded-calls.jsonl.gz', import.meta.url);

export const decoded = (type, base64) => codec(`tensorflow.${type}`).decode(Buffer.from(base64, 'base64'));

export const tensorsIn = (list) => list.map((base64) => fromTensorProto(decoded('TensorProto', base64)));

/** Relative to a value, or to 1 if it is smaller. TensorFlow rounds after each step of an op, and we mostly at the end. */
const TOLERANCES = { bfloat16: 0.06, float16: 0.01, float32: 2e-5, complex64: 1e-4, float64: 1e-11, complex128: 1e-10 };

function valuesOf(op, tensor) {
  if (!tensor.ends) return [...elementsOf(tensor)];
  const show = op.includes('Summary') ? (bytes) => summaryIn(bytes) : (bytes) => Buffer.from(bytes).toString('latin1');
  return stringsOf(tensor).map(show);
}

/** Python writes a tensor's elements in other fields than a worker does, and sums in another order. */
function summaryIn(bytes) {
  const tidy = (key, value) => (key.startsWith('sum') ? Math.fround(value) : value);
  const values = codec('tensorflow.Summary')
    .decode(bytes)
    .value.map(({ tag, simpleValue, histo, metadata, tensor }) => {
      const content = tensor && fromTensorProto(tensor);
      return [
        tag,
        String(simpleValue),
        histo && { ...histo },
        { ...metadata },
        content && [formatSpec(content), valuesOf('', content).join()],
      ];
    });
  return JSON.stringify(values, tidy);
}

function isClose(ours, theirs, tolerance = 0) {
  if (ours === theirs || isDeepStrictEqual(ours, theirs)) return true;
  return Number.isFinite(theirs) && Math.abs(ours - theirs) <= tolerance * Math.max(1, Math.abs(theirs));
}

let nextId = 1;

export async function replay(context, { op, attrs, inputs }) {
  const attrValues = Object.fromEntries(
    Object.entries(attrs).map(([name, value]) => [name, decoded('AttrValue', value)]),
  );
  const [before, after] = [[], []];
  const given = inputs.map(({ tensor, isVariable }) => {
    const value = decoded('TensorProto', tensor);
    if (!isVariable) return value;
    const variable = m.handle(nextId++);
    before.push(
      m.op(variable.opId, 'VarHandleOp', [], m.variableAttrs(`v${variable.opId}`, value.dtype)),
      m.op(-1, 'AssignVariableOp', [variable, value]),
    );
    after.push(m.op(-1, 'ReadVariableOp', [variable], { dtype: m.type(value.dtype) }));
    return variable;
  });
  const calls = new Array('seed' in attrs ? 2 : 1).fill(m.op(-1, op, given, attrValues));
  const replies = await context.enqueue([...before, ...calls, ...after]);
  return replies
    .flatMap(({ tensor }) => tensor)
    .filter(({ dtype }) => dtype !== m.DT_RESOURCE)
    .map(fromTensorProto);
}

/** Undefined when the worker does what TensorFlow did. */
export async function differenceIn(context, call) {
  const { op, code, message, outputs } = call;
  let ours;
  try {
    ours = await replay(context, call);
  } catch (error) {
    const isSame =
      error.message.startsWith(codeName(code)) &&
      (op !== 'Assert' || error.message.includes(/assertion failed.*(?= \[Op:)/.exec(message)?.[0] ?? ''));
    return isSame ? undefined : `${error.message}, not ${codeName(code)} ${message ?? ''}`;
  }
  if (code !== Code.OK) return `OK, not ${codeName(code)} ${message}`;
  // The later outputs of a batch norm are scratch space, which each kernel uses as it likes.
  const theirs = tensorsIn(outputs.slice(0, op.includes('BatchNorm') ? 3 : undefined));
  if (op.includes('BatchNorm')) ours.length = 3;
  if (String(ours.map(formatSpec)) !== String(theirs.map(formatSpec)))
    return `${ours.map(formatSpec)}, not ${theirs.map(formatSpec)}`;
  for (const [output, tensor] of theirs.entries()) {
    const [actual, expected] = [valuesOf(op, ours[output]), valuesOf(op, tensor)];
    const at = expected.findIndex((value, index) => !isClose(actual[index], value, TOLERANCES[tensor.dtype.name]));
    if (at >= 0) return `output ${output} has ${actual[at]} at ${at}, not ${expected[at]}`;
  }
  return undefined;
}

export function describeCall(call) {
  const show = (tensor) => `${formatSpec(tensor)} ${valuesOf('', tensor).slice(0, 8).join(' ')}`;
  const attrs = Object.entries(call.attrs).map(
    ([name, value]) => `${name}=${JSON.stringify(decoded('AttrValue', value))}`,
  );
  return `${call.op}(${tensorsIn(call.inputs.map(({ tensor }) => tensor))
    .map(show)
    .join('; ')}) ${attrs.join(' ')}`;
}
