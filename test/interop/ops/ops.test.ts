import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from 'vitest';

import { OPS } from '../../../src/sim/runtime/ops/table.ts';
import { dtypeById } from '../../../src/tensor/core/dtype.ts';
import { decoded, describeCall, differenceIn, RECORDED_CALLS, tensorsIn } from '../../sim/runtime/ops/replay.ts';
import { startContext } from '../../sim/runtime/workers.ts';
import { jsonLines } from '../../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from '../support/peers.ts';
import { knownDifference } from './known-differences.ts';
import { RUN_BY_PROGRAMS } from './stateful.ts';

const SEED = process.env.TFWIRE_SEED ?? '1';
const CALLS_PER_OP = process.env.TFWIRE_LONG ? 300 : 40;

let registry;
let calls;

beforeAll(async () => {
  const directory = mkdtempSync(join(tmpdir(), 'tfwire-ops-'));
  const path = join(directory, 'calls.jsonl');
  // oneDNN would replace some of TensorFlow's own kernels, on some machines.
  const env = { ...TENSORFLOW_ENV, TF_ENABLE_ONEDNN_OPTS: '0', PYTHONDONTWRITEBYTECODE: '1' };
  const script = fileURLToPath(new URL('run_cases.py', import.meta.url));
  await promisify(execFile)(PYTHON, [script, path, SEED, String(CALLS_PER_OP), ...OPS.keys()], {
    env: { ...process.env, ...env },
  });
  [registry, ...calls] = jsonLines(readFileSync(path, 'utf8')).filter(({ aborted }) => !aborted);
  rmSync(directory, { recursive: true });
});

function argText({ name, type, typeAttr, typeListAttr, numberAttr, isRef }) {
  const single = typeAttr || typeListAttr || dtypeById(type).name;
  return `${name}: ${numberAttr ? `${numberAttr}*` : ''}${isRef ? `Ref(${single})` : single}`;
}

const namesOf = (dtypes) => [...new Set(dtypes.map(({ name }) => name))].sort();

test("each op's definition is the registry's", () => {
  const [ours, theirs] = [{}, {}];
  for (const [name, op] of [...OPS].filter(([name]) => !name.startsWith('_Tfwire'))) {
    const attrs = new Map(op.attrs.filter((attr) => !attr.name.startsWith('_')).map((attr) => [attr.name, attr]));
    const ourArg = ({ name, type, isRef }) => `${name}: ${isRef ? type.replace(/^Ref\((\w+\*)/, '$1Ref(') : type}`;
    ours[name] = {
      inputs: op.inputs.map(ourArg),
      outputs: op.outputs.map(ourArg),
      stateful: op.stateful ?? false,
      attrs: Object.fromEntries(
        [...attrs].map(([key, { type, allowed, fallback }]) => [
          key,
          { type, allowed: namesOf(allowed ?? []), default: fallback?.value },
        ]),
      ),
    };
    if (!registry[name]) continue;
    const { inputArg, outputArg, isStateful, attr } = decoded('OpDef', registry[name].definition);
    const theirAttr = ({ name, type, allowedValues, defaultValue }) => [
      name,
      {
        type,
        allowed: namesOf((allowedValues?.list?.type ?? []).map(dtypeById)),
        default: defaultValue ? attrs.get(name)?.read(defaultValue) : undefined,
      },
    ];
    theirs[name] = {
      inputs: inputArg.map(argText),
      outputs: outputArg.map(argText),
      stateful: isStateful,
      attrs: Object.fromEntries(attr.map(theirAttr)),
    };
  }
  for (const name of Object.keys(ours)) expect.soft(ours[name], name).toEqual(theirs[name]);
});

test('each op with a CPU kernel has calls that succeed, or a program that is seen to run it', () => {
  const compared = new Set(calls.filter(({ code }) => code === 0).map(({ op }) => op));
  const untested = Object.keys(registry).filter(
    (name) => registry[name].hasCpuKernel && !compared.has(name) && !RUN_BY_PROGRAMS.includes(name),
  );
  expect(untested).toEqual([]);
});

test("random calls, good and bad, give TensorFlow's values and statuses", async () => {
  const { context } = await startContext();
  const [same, differences] = [[], []];
  for (const call of calls) {
    const difference = await differenceIn(context, call);
    if (!difference) same.push(call);
    else if (!knownDifference(call, difference))
      differences.push(`${describeCall(call)}\n  ${difference.slice(0, 400)}`);
  }
  expect(differences.slice(0, 20)).toEqual([]);
  expect(same.length / calls.length).toBeGreaterThan(0.98);
  expect(same.filter(({ code }) => code !== 0).length / calls.length).toBeGreaterThan(0.1);
  if (process.env.TFWIRE_RECORD) record(same);
});

/** Keeps a few calls of each op for the tests that run without TensorFlow: three that succeed, and one that fails. */
function record(agreed) {
  const kept = [...OPS.keys()].flatMap((name) => {
    const own = agreed.filter(
      ({ op, outputs = [] }) => op === name && !tensorsIn(outputs).some(({ shape }) => shape.includes(0)),
    );
    const failure = own
      .filter(({ code, message }) => code !== 0 && !/kernel|allowed values/i.test(message))
      .slice(0, 1);
    return [...own.filter(({ code }) => code === 0).slice(0, 3), ...failure];
  });
  const lines = kept.map(({ message, ...call }) => `${JSON.stringify(call)}\n`);
  writeFileSync(RECORDED_CALLS, gzipSync(lines.join('')));
}
