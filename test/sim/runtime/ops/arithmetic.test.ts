import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DataType } from '../../../../src/schema/generated/messages.ts';
import * as m from '../messages.ts';
import { startContext } from '../workers.ts';

const count = (shape) => shape.reduce((product, size) => product * size, 1);

/** Broadcasting by its definition: an axis of size 1, or a missing one, reads index 0. */
function elementAt({ shape, values }, resultShape, position) {
  let [offset, stride, rest] = [0, 1, position];
  for (let axis = -1; axis >= -shape.length; axis--) {
    offset += stride * ((rest % resultShape.at(axis)) % shape.at(axis));
    stride *= shape.at(axis);
    rest = Math.floor(rest / resultShape.at(axis));
  }
  return BigInt(values[offset]);
}

test('int32 arithmetic broadcasts and wraps', async () => {
  const { context } = await startContext();
  const operand = (full) =>
    fc
      .tuple(fc.nat(full.length), ...full.map((size) => fc.constantFrom(size, 1)))
      .map(([dropped, ...sizes]) => sizes.slice(dropped))
      .chain((shape) =>
        fc.record({
          shape: fc.constant(shape),
          values: fc.array(fc.integer(), { minLength: count(shape), maxLength: count(shape) }),
        }),
      );
  const pair = fc.array(fc.nat(3), { maxLength: 4 }).chain((full) => fc.tuple(operand(full), operand(full)));
  const ops = { AddV2: (a, b) => a + b, Sub: (a, b) => a - b, Mul: (a, b) => a * b };
  const property = fc.asyncProperty(pair, fc.constantFrom(...Object.keys(ops)), async ([x, y], name) => {
    const [{ tensor }] = await context.run(
      m.op(
        -1,
        name,
        [x, y].map(({ shape, values }) => m.int32s(values, shape)),
      ),
    );
    const [longer, shorter] = x.shape.length > y.shape.length ? [x.shape, y.shape] : [y.shape, x.shape];
    const shape = longer.map((size, axis) => (size === 1 ? (shorter.at(axis - longer.length) ?? 1) : size));
    expect(tensor[0].tensorShape.dim.map(({ size }) => size.toNumber())).toEqual(shape);
    const exact = (position) => ops[name](elementAt(x, shape, position), elementAt(y, shape, position));
    expect(m.numbersOf(tensor[0])).toEqual(
      Array.from({ length: count(shape) }, (_, at) => Number(BigInt.asIntN(32, exact(at)))),
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});

const scalar = (name, list, ...values) => ({ dtype: DataType[name], [list]: values });
const to = (name) => ({ DstT: m.type(DataType[name]) });

// The expected bytes are little-endian, worked out from each format's definition.
test.each([
  [
    'int64 keeps every bit',
    'AddV2',
    [scalar('DT_INT64', 'int64Val', 2 ** 53), scalar('DT_INT64', 'int64Val', 1)],
    {},
    '0100000000002000',
  ],
  ['uint8 wraps', 'Sub', [scalar('DT_UINT8', 'intVal', 1), scalar('DT_UINT8', 'intVal', 2)], {}, 'ff'],
  [
    'half rounds 2048 + 1 to even',
    'AddV2',
    [scalar('DT_HALF', 'halfVal', 0x6800), scalar('DT_HALF', 'halfVal', 0x3c00)],
    {},
    '0068',
  ],
  ['i * i is -1', 'Square', [scalar('DT_COMPLEX64', 'scomplexVal', 0, 1)], {}, '000080bf00000000'],
  ['-0.0 has its sign', 'Neg', [m.floats([0], [])], {}, '00000080'],
  ['a float loses its fraction', 'Cast', [m.floats([-2.75, 2.75])], to('DT_INT8'), 'fe02'],
  // TensorFlow 2.19.1 gives 16777216 for this, not the nearer 16908288.
  ['bfloat16 is rounded from a float32', 'Cast', [m.int32s([16842753])], to('DT_BFLOAT16'), '804b'],
  ['NaN is true', 'Cast', [m.floats([Number.NaN, 0])], to('DT_BOOL'), '0100'],
  [
    'a complex number loses its imaginary part',
    'Cast',
    [scalar('DT_COMPLEX64', 'scomplexVal', 3, 9)],
    to('DT_UINT8'),
    '03',
  ],
  ['a repeated element is cast too', 'Cast', [m.int32s([1], [2])], to('DT_COMPLEX64'), '0000803f00000000'.repeat(2)],
  [
    'a column fills a matrix',
    'BroadcastTo',
    [{ ...m.int32s([1, 2], [2, 1]), dtype: DataType.DT_INT8 }, m.int32s([2, 2])],
    {},
    '01010202',
  ],
])('%s', async (_, name, inputs, attrs, expected) => {
  const [{ tensor }] = await (await startContext()).context.run(m.op(-1, name, inputs, attrs));
  expect(Buffer.from(tensor[0].tensorContent).toString('hex')).toBe(expected);
});

test('a scatter leaves alone what was read from its variable before', async () => {
  const { context } = await startContext();
  const [variable, dtype] = [m.handle(1), m.type(m.DT_FLOAT)];
  const scatter = (name, row, value) =>
    m.op(-1, `ResourceScatter${name}`, [variable, m.int32s([row]), m.floats([value])]);
  const read = (id) => m.op(id, 'ReadVariableOp', [variable], { dtype });
  await context.run(m.op(1, 'VarHandleOp', [], m.variableAttrs('v')), m.sendTensor(2, m.floats([1, 2, 3])));
  await context.run(
    m.op(-1, 'AssignVariableOp', [variable, m.handle(2)]),
    scatter('Add', 0, 10),
    scatter('Update', 1, 7),
  );
  await context.run(read(3), scatter('Mul', 2, 5), scatter('Sub', 0, 1), read(4));
  expect(await Promise.all([2, 3, 4].map((id) => context.fetch(m.handle(id))))).toEqual([
    [1, 2, 3],
    [11, 7, 3],
    [10, 7, 15],
  ]);
});
