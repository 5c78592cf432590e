import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codec } from '../../../../src/schema/codec.ts';
import { COMPUTE_OPS } from '../../../../src/sim/runtime/ops/compute/index.ts';
import { CHECKPOINT_OPS } from '../../../../src/sim/runtime/ops/files/checkpoints.ts';
import { SUMMARY_OPS } from '../../../../src/sim/runtime/ops/files/summaries.ts';
import { jsonLines, ROOT } from '../../../support/cli.ts';
import { shapeOf } from '../messages.ts';
import { startContext } from '../workers.ts';
import { decoded, describeCall, differenceIn, RECORDED_CALLS, replay } from './replay.ts';

const calls = jsonLines(gunzipSync(readFileSync(RECORDED_CALLS)).toString());

test('calls recorded from TensorFlow give its values and statuses', async () => {
  const { context } = await startContext();

  expect(calls.length).toBeGreaterThan(1000);
  for (const call of calls) {
    const difference = await differenceIn(context, call);
    expect.soft(difference, difference && describeCall(call)).toBeUndefined();
  }
});

test('an input of an odd shape or value never shows a bug of ours', async () => {
  const { context } = await startContext();
  const change = fc.record({
    call: fc.constantFrom(...calls.filter(({ inputs }) => inputs.length > 0)),
    position: fc.nat(),
    shape: fc.option(fc.array(fc.constantFrom(0, 1, 1, 2, 3, 2 ** 40), { maxLength: 3 })),
    values: fc.array(fc.constantFrom(-(2 ** 31), -2, -1, 0, 1, 2, 2 ** 31 - 1, 2 ** 62), {
      minLength: 1,
      maxLength: 3,
    }),
  });
  for (const { call, position, shape, values } of fc.sample(change, {
    seed: 1,
    numRuns: process.env.TFWIRE_LONG ? 30_000 : 1000,
    unbiased: true,
  })) {
    const at = position % call.inputs.length;
    const { dtype, tensorShape } = decoded('TensorProto', call.inputs[at].tensor);
    const numbers = { intVal: values.map((value) => value | 0), int64Val: values, floatVal: values };
    const proto = codec('tensorflow.TensorProto').encode({
      dtype,
      tensorShape: shape ? shapeOf(shape) : tensorShape,
      ...numbers,
    });
    const inputs = call.inputs.with(at, { ...call.inputs[at], tensor: Buffer.from(proto).toString('base64') });
    const outcome = await replay(context, { ...call, inputs }).then(() => 'OK', String);
    expect.soft(outcome, `${call.op}, input ${at}: [${shape}] ${values}`).not.toContain('INTERNAL');
  }
});

test('the manual lists exactly these ops', () => {
  const [table] = /(?<=^\| Kind \| Ops \|\n)(\|.*\n)+/m.exec(readFileSync(join(ROOT, 'docs/ops.md'), 'utf8'));
  const listed = [...table.matchAll(/`(\w+)`/g)].map(([, name]) => name);
  expect(listed.sort()).toEqual(Object.keys({ ...COMPUTE_OPS, ...CHECKPOINT_OPS, ...SUMMARY_OPS }).sort());
});
