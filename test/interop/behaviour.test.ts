import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import protojson from 'protobufjs/ext/protojson.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, methodNamed } from '../sim/runtime/caller.ts';
import { tpu } from '../sim/runtime/messages.ts';
import { startSimulator } from './tensorflow-forms/servers.ts';

// Calls recorded against a real TensorFlow server, replayed in order against one simulated worker.
const LINES = readFileSync(join(import.meta.dirname, 'behaviour.jsonl'), 'utf8')
  .trim()
  .split('\n');

const recordedTensor = (value) => ({ dtype: 'DT_FLOAT', tensor_shape: { dim: [{ size: 1 }] }, tensor_content: value });
const [ONE, NINE] = ['AACAPw==', 'AAAQQQ=='].map(recordedTensor);

/** What the simulator answers instead, by case and step. Each is a row of the table in docs/tensorflow.md. */
const ON_PURPOSE = {
  // There is a TPU:0.
  'device_names 4': { code: 'OK', response: { queue_response: [{ tensor: [ONE] }] } },
  // A wait that timed out does not swallow the next value.
  'recv_timeout_then_reuse_context 6': { code: 'OK', response: { tensor: ONE } },
  'blocking_op_holds_up_its_stream 5': { code: 'OK', response: { queue_response: [{ tensor: [NINE] }] } },
};

/** A core's outfeed stands in for the FIFO queue that the recording blocked on. */
function withOutfeed(step, core) {
  for (const { operation } of (step.requests ?? [step.request]).flatMap((request) => request?.queue ?? [])) {
    const replacement = {
      FIFOQueueV2: { name: 'Identity', op_inputs: [{ tensor: { dtype: 'DT_FLOAT' } }] },
      QueueEnqueueV2: { name: 'OutfeedEnqueue', op_inputs: operation?.op_inputs?.slice(1) },
      QueueDequeueV2: {
        name: 'OutfeedDequeue',
        op_inputs: [],
        attrs: { dtype: { type: 'DT_FLOAT' }, shape: { shape: ONE.tensor_shape } },
      },
    }[operation?.name];
    if (replacement) Object.assign(operation, { attrs: {}, device: tpu(core) }, replacement);
  }
  return step;
}

/** The recording leaves large contents out, and gives their length in base64. */
function withContents(line) {
  return line.replace(/<elided: (\d+) base64 chars>/g, (_, length) => {
    const elements = Math.floor((3 * length) / 16);
    return Buffer.alloc(4 * elements, 'any bytes will do').toString('base64');
  });
}

/** In bytes, since comparing 100 MB as JSON takes too long. Leaves out what a simulated TPU host has to add. */
function comparable(codec, message) {
  for (const list of [message.deviceAttributes, message.localDevice]) list?.splice(1);
  delete message.sendStartMicros;
  if (message.statusErrorMessage) message.statusErrorMessage = opening(message.statusErrorMessage);
  const bytes = Buffer.from(codec.encode(message));
  return bytes.length > 10_000 ? createHash('sha1').update(bytes).digest('hex') : codec.decode(bytes).toJSON();
}

/** The first sentence, up to where it names the host, or goes into an op's details. */
function opening(message) {
  return message
    .replace(/^From \S+\n/, '')
    .split(/\. |\.?\n| running on | in eager op|,allowed=/)[0]
    .replace(/\.$/, '');
}

describe('the recorded behaviour of a real server', () => {
  let worker = null;
  const renames = new Map();

  beforeAll(async () => {
    const address = await startSimulator();
    worker = connect(address);
    const ours = BigInt((await worker.call('GetStatus')).deviceAttributes[0].incarnation);
    const theirs = BigInt(JSON.parse(LINES[0]).steps[0].response.device_attributes[0].incarnation);
    for (const spell of [String, (id) => String(BigInt.asIntN(64, id)), (id) => id.toString(16).padStart(16, '0')]) {
      renames.set(spell(theirs), spell(ours));
    }
    renames.set(/127\.0\.0\.1:\d+/g, address);
  });
  afterAll(() => worker.close());

  function renamed(step) {
    let text = JSON.stringify(step);
    for (const [from, to] of renames) text = text.replaceAll(from, to);
    return JSON.parse(withContents(text));
  }

  async function replay(step, label) {
    const method = methodNamed(step.method);
    const read = (codec, json) => protojson.fromJson(codec.type.reflection, json);
    const same = (got, wanted) =>
      expect(comparable(method.response, got), label).toEqual(
        comparable(method.response, read(method.response, wanted)),
      );
    const timesOut = step.code === 'DEADLINE_EXCEEDED';

    if (method.streaming) {
      const blocked = step.responses.length < step.requests.length && timesOut;
      const requests = step.requests.map((request) => read(method.request, request));
      const { code, responses } = await worker.streamAll(requests, blocked ? 500 : undefined);
      // On purpose, a stream that is half-closed ends with OK.
      expect(code, label).toBe(blocked ? 'CANCELLED' : timesOut ? 'OK' : step.code);
      expect(responses, label).toHaveLength(step.responses.length);
      for (const [index, response] of responses.entries()) same(response, step.responses[index]);
      return;
    }
    const outcome = await worker
      .call(method.name, read(method.request, step.request), { timeoutMs: timesOut ? 500 : 60_000 })
      .catch((error) => error);
    expect(outcome instanceof Error ? outcome.code : 'OK', `${label}: ${outcome.message}`).toBe(step.code);
    if (method.name === 'CreateSession') renames.set(step.response.session_handle, outcome.sessionHandle);
    else if (step.code === 'OK') same(outcome, step.response);
    else if (!timesOut) expect(outcome.message, label).toContain(opening(step.message));
  }

  test.each(LINES.map((line) => JSON.parse(line)).map((each, index) => [each.name, each.steps, index]))(
    '%s',
    async (name, steps, caseIndex) => {
      const inBackground = [];
      for (const [index, step] of steps.entries()) {
        const label = `${name} ${index}`;
        const done = step.sleep_s
          ? sleep(1000 * step.sleep_s)
          : replay(withOutfeed(renamed({ ...step, ...ON_PURPOSE[label] }), caseIndex % 4), label);
        if (step.background) inBackground.push(done);
        else await done;
      }
      await Promise.all(inBackground);
    },
  );
});
