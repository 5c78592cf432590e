import { DataType } from '../../../src/schema/generated/messages.ts';

// Builders for TensorFlow's messages, written apart from the product's tensor code.

export const task = (index = 0, job = 'worker') => `/job:${job}/replica:0/task:${index}`;
export const cpu = (index = 0, job = 'worker') => `${task(index, job)}/device:CPU:0`;
export const tpu = (core, index = 0) => `${task(index)}/device:TPU:${core}`;

export const { DT_BOOL, DT_FLOAT, DT_INT32, DT_INT64, DT_STRING, DT_RESOURCE } = DataType;

export const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size })) });

export const floats = (values, shape = [values.length]) => ({
  dtype: DT_FLOAT,
  tensorShape: shapeOf(shape),
  floatVal: values,
});
export const int32s = (values, shape = [values.length]) => ({
  dtype: DT_INT32,
  tensorShape: shapeOf(shape),
  intVal: values,
});
export const bytes = (value) => ({ dtype: DT_STRING, stringVal: [Buffer.from(value)] });

/** The numbers in a float32 or int32 TensorProto that came from a worker. */
export function numbersOf({ dtype, tensorContent }) {
  return [...new (dtype === DT_FLOAT ? Float32Array : Int32Array)(Uint8Array.from(tensorContent).buffer)];
}

export const type = (id) => ({ type: id });
export const types = (...ids) => ({ list: { type: ids } });
export const shape = (...sizes) => ({ shape: shapeOf(sizes) });
export const shapes = (...lists) => ({ list: { shape: lists.map(shapeOf) } });
export const text = (value) => ({ s: Buffer.from(value) });

export const handle = (opId, outputNum = 0, device = '') => ({ opId, outputNum, device });

/** A queue item. Each input is a handle or a TensorProto. */
export function op(id, name, inputs = [], attrs = {}, rest = {}) {
  const opInputs = inputs.map((input) => ('opId' in input ? { remoteHandle: input } : { tensor: input }));
  return { operation: { id, name, opInputs, attrs, ...rest } };
}

export const sendTensor = (opId, ...tensors) => ({ sendTensor: { opId, tensors } });
export const release = (opId, outputNum = 0) => ({ handleToDecref: { opId, outputNum } });

export const node = (name, opName, input = [], attr = {}, device = '') => ({ name, op: opName, input, attr, device });
export const constant = (name, tensor, device) =>
  node(name, 'Const', [], { dtype: type(tensor.dtype), value: { tensor } }, device);

export const variableAttrs = (name, dtype = DT_FLOAT) => ({
  shared_name: text(name),
  dtype: type(dtype),
  shape: shape(1),
});

/** A FunctionDef whose arguments and results are float32. `results` maps each name to the tensor it returns. */
export function functionDef(name, args, nodeDef, results, controlRet = {}) {
  const arg = (each) => (typeof each === 'string' ? { name: each, type: DT_FLOAT } : each);
  const signature = { name, inputArg: args.map(arg), outputArg: Object.keys(results).map(arg) };
  return { signature, nodeDef, ret: results, controlRet };
}

/** The attrs of a send and a receive that meet, and the key under which they do. */
export function transfer(name, from, incarnation, to) {
  const attrs = {
    T: type(DT_FLOAT),
    tensor_type: type(DT_FLOAT),
    tensor_name: text(name),
    send_device: text(from),
    send_device_incarnation: { i: incarnation },
    recv_device: text(to),
  };
  return { attrs, key: `${from};${incarnation.toUnsigned().toString(16).padStart(16, '0')};${to};${name};0:0` };
}

export const clusterOf = (jobs) => ({
  job: Object.entries(jobs).map(([name, addresses]) => ({ name, tasks: { ...addresses } })),
});
