import fc from 'fast-check';
import { DataType } from '../../../src/schema/generated/messages.ts';
import * as m from '../../sim/runtime/messages.ts';

// Random calls over a few ids and names, so that they often meet. A call is a function of the server it goes to.
// Left out: what docs/tensorflow.md lists as different, and what kills the real server (surplus inputs, and adding
// to a variable of another dtype).

const { constantFrom: oneOf, integer, record, array, tuple } = fc;
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const mostly = (usual, ...others) => weighted([12, fc.constant(usual)], [1, oneOf(...others)]);

const LISTS = {
  DT_FLOAT: 'floatVal',
  DT_DOUBLE: 'doubleVal',
  DT_INT32: 'intVal',
  DT_INT8: 'intVal',
  DT_UINT8: 'intVal',
  DT_INT64: 'int64Val',
  DT_BOOL: 'boolVal',
};
const dtype = weighted([3, fc.constant('DT_FLOAT')], [1, oneOf(...Object.keys(LISTS))]);
const sizes = oneOf([], [], [1], [2], [2], [3], [0], [2, 1], [1, 3], [2, 3], [2, 1, 1]);

/** Value lists may be short or long. Values stay small, as a cast from a float that does not fit is undefined. */
const tensorOf = (name, shape = sizes) =>
  tuple(name, shape, array(integer({ min: 0, max: 9 }), { maxLength: 6 })).map(([each, dims, values]) => ({
    dtype: DataType[each],
    tensorShape: m.shapeOf(dims),
    [LISTS[each]]: values,
  }));
const tensor = weighted(
  [30, tensorOf(dtype)],
  [2, oneOf(m.bytes('ab'), m.bytes(''))],
  [1, oneOf({}, { dtype: m.DT_FLOAT, tensorContent: Buffer.alloc(3) }, m.floats([1], [-1]))],
);

const opId = integer({ min: 0, max: 5 });
const resultId = weighted([1, opId], [1, fc.constant(-1)]);
const handle = tuple(opId, mostly(0, 1, 2)).map(([id, output]) => m.handle(id, output, m.cpu()));
const input = weighted([1, handle], [1, tensor]);
const device = weighted(
  [30, oneOf(m.cpu(), '', '/job:worker', '/cpu:0')],
  [1, oneOf('CPU:0', `${m.task()}/device:CPU:7`)],
);
const operation = (name, inputs, attrs = fc.constant({}), id = resultId, rest = {}) =>
  tuple(id, name, inputs, attrs, device, array(opId, { maxLength: 2 })).map(([a, b, c, d, on, controlOpIds]) =>
    m.op(a, b, c, d, { device: on, controlOpIds, ...rest }),
  );

/** Each variable has an op id of its own, and keeps to one dtype. */
const variableItem = oneOf([20, 'a', 'DT_FLOAT'], [21, 'b', 'DT_INT64']).chain(([id, name, each]) => {
  const resource = fc.constant(m.handle(id, 0, m.cpu()));
  const value = tensorOf(fc.constant(each), oneOf([2], [2], [2], [3]));
  const ofType = record({ dtype: mostly(DataType[each], m.DT_INT32).map(m.type) });
  return weighted(
    [3, fc.constant((scope) => m.op(id, 'VarHandleOp', [], m.variableAttrs(`${scope}_${name}`, DataType[each])))],
    [
      3,
      operation(
        oneOf('AssignVariableOp'),
        tuple(resource, value),
        record({ validate_shape: record({ b: fc.boolean() }) }),
      ),
    ],
    [2, operation(oneOf('AssignAddVariableOp', 'AssignSubVariableOp'), tuple(resource, value))],
    [3, operation(oneOf('ReadVariableOp'), tuple(resource), ofType)],
    [1, operation(oneOf('VarIsInitializedOp', 'Identity'), tuple(resource), undefined, fc.constant(-1))],
    [
      1,
      operation(
        oneOf('DestroyResourceOp'),
        tuple(resource),
        record({ ignore_lookup_error: record({ b: fc.boolean() }) }),
      ),
    ],
  );
});

const T = { T: m.type(m.DT_FLOAT) };
const FUNCTION = m.functionDef(
  'sum_and_product',
  ['x', 'y'],
  [m.node('sum', 'AddV2', ['x', 'y'], T), m.node('product', 'Mul', ['sum:z:0', 'y'], T)],
  { first: 'sum:z:0', second: 'product:z:0' },
);
const floatInput = tensorOf(fc.constant('DT_FLOAT'));

const item = weighted(
  [6, tuple(opId, array(tensor, { minLength: 1, maxLength: 2 })).map(([id, tensors]) => m.sendTensor(id, ...tensors))],
  [2, handle.map((handleToDecref) => ({ handleToDecref }))],
  [4, operation(oneOf('Identity', '_EagerConst'), tuple(input))],
  [1, operation(oneOf('Neg', 'Square', 'Snapshot'), tuple(floatInput))],
  [1, operation(oneOf('SquaredDifference'), tuple(floatInput, floatInput))],
  [1, operation(oneOf('AddN'), tuple(floatInput, floatInput), fc.constant({ ...T, N: { i: 2 } }))],
  [
    1,
    operation(
      oneOf('BroadcastTo'),
      tuple(
        floatInput,
        sizes.map((dims) => m.int32s(dims)),
      ),
    ),
  ],
  [6, operation(oneOf('AddV2', 'Sub', 'Mul'), tuple(input, input))],
  [2, operation(oneOf('Cast'), tuple(tensor), record({ DstT: dtype.map((each) => m.type(DataType[each])) }))],
  [
    1,
    operation(oneOf('IdentityN'), tuple(floatInput, floatInput), fc.constant({ T: m.types(m.DT_FLOAT, m.DT_FLOAT) })),
  ],
  [1, tensorOf(dtype).chain((value) => operation(oneOf('Const'), tuple(), fc.constant(m.constant('', value).attr)))],
  [
    1,
    operation(
      oneOf('NoOp', 'NoSuchOp', 'AddV2', 'IdentityN', 'OutfeedDequeue', 'OutfeedDequeueTuple', 'AssignVariableOp'),
      tuple(),
    ),
  ],
  [1, operation(oneOf('IdentityN', 'Mul'), tuple(floatInput))],
  [10, variableItem],
  [2, fc.constant({ registerFunction: { functionDef: FUNCTION } })],
  [1, fc.constant({ removeFunction: { functionName: 'sum_and_product' } })],
  [3, operation(oneOf('sum_and_product'), tuple(floatInput, floatInput), undefined, resultId, { isFunction: true })],
  [1, operation(oneOf('sum_and_product'), tuple(floatInput, floatInput))],
  [
    1,
    oneOf('CPU:0', '/device:CPU:0', 'CPU:7').map((deviceName) => ({
      sendTensor: { opId: 5, tensors: [m.floats([5])], deviceName },
    })),
  ],
  [1, oneOf({}, { syncRemoteExecutorForStream: {} }, { cleanupFunction: { stepId: 5 } })],
);

const context = mostly(1, 2);
const view = mostly(0, 1, 2);
const session = oneOf('s', 't', 'u');
const call = (method, fields, build) => record(fields).map((values) => (side) => [method, build(values, side)]);
const inContext = (method, fields = {}) =>
  call(method, { ...fields, context }, ({ context: number, ...rest }, side) => ({
    contextId: side.base + number,
    ...rest,
  }));
const inSession = (method, fields, build) =>
  call(method, { ...fields, session }, (values, side) => ({
    sessionHandle: `${side.base}_${values.session}`,
    createWorkerSessionCalled: true,
    ...build(values, side),
  }));
const graphHandle = oneOf(1, 1, 2).map((number) => String(number).padStart(16, '0'));

/** Graphs that assign to, or add to, the variable that the eager ops call `a`. */
function graphOf(name, side) {
  const nodes = [
    m.node('v', 'VarHandleOp', [], m.variableAttrs(`${side.base}_a`)),
    m.constant('c', m.floats([1, 2])),
    m.node(name, name, ['v', 'c'], { dtype: m.type(m.DT_FLOAT) }),
  ];
  return { node: nodes.map((each) => ({ ...each, device: m.cpu() })), versions: { producer: 2129 } };
}

export function createContext({ context: number = 1, contextViewId = 0, isolate = false }, side) {
  const serverDef = {
    cluster: m.clusterOf({ worker: [side.address] }),
    jobName: 'worker',
    protocol: 'grpc',
    defaultSessionConfig: { isolateSessionState: isolate },
  };
  return { contextId: side.base + number, contextViewId, serverDef, keepAliveSecs: 600 };
}

export const anyCall = weighted(
  [
    60,
    call('Enqueue', { context, items: array(item, { minLength: 1, maxLength: 2 }) }, (values, side) => ({
      contextId: side.base + values.context,
      queue: values.items.map((each) => (typeof each === 'function' ? each(side.base) : each)),
    })),
  ],
  [2, call('CreateContext', { context: oneOf(1, 2), contextViewId: view, isolate: fc.boolean() }, createContext)],
  [1, inContext('UpdateContext', { contextViewId: oneOf(1, 2) })],
  [1, inContext('CloseContext', { contextViewId: view, context: oneOf(1, 2) })],
  [1, inContext('KeepAlive')],
  [1, inContext('WaitQueueDone')],
  [
    6,
    inSession('CreateWorkerSession', { isolate: fc.boolean(), incarnation: mostly(1, 2) }, (values, side) => ({
      isolateSessionState: values.isolate,
      // Each session keeps to one master.
      masterTask: values.session === 'u' ? '' : `master_${side.base}`,
      masterIncarnation: values.incarnation,
    })),
  ],
  [1, inSession('DeleteWorkerSession', {}, () => ({}))],
  [
    6,
    inSession(
      'RegisterGraph',
      { name: mostly('AssignVariableOp', 'NoSuchOp').chain((name) => oneOf(name, 'AssignAddVariableOp')) },
      ({ name }, side) => ({
        graphDef: graphOf(name, side),
      }),
    ),
  ],
  [
    8,
    inSession('RunGraph', { graphHandle }, (values, side) => ({ graphHandle: values.graphHandle, stepId: side.step })),
  ],
  [1, inSession('DeregisterGraph', { graphHandle }, (values) => ({ graphHandle: values.graphHandle }))],
  [1, call('CleanupAll', {}, () => ({}))],
);
