import { TfwireError } from '../../src/base/error.ts';
import { readCalls } from '../../src/calls/read-calls.ts';
import { CallPrinter } from '../../src/calls/view.ts';
import { inputOf } from '../../src/input/source.ts';
import { methodOf } from '../../src/rpc/services.ts';
import { Schema } from '../../src/schema/lookup.ts';
import { CLIENT, Conversation, SERVER } from './packets.ts';

export const STREAM = methodOf('tensorflow.eager.EagerService', 'StreamingEnqueue');
export const ENQUEUE = methodOf('tensorflow.eager.EagerService', 'Enqueue');
export const ARITHMETIC = ['AddV2', 'Mul', 'Sub'];

/** Reads a capture in this process. `error` is the expected kind of failure that ended it, if any. */
export async function read(bytes, { format = 'json', chunkBytes = bytes.length, schema = new Schema() } = {}) {
  const chunks = [];
  const notices = [];
  const printer = new CallPrinter(
    { format, schema, withAddresses: true },
    { write: (data) => chunks.push(Buffer.from(data)) },
  );
  function* pieces() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  const error = await readCalls({ ...inputOf('capture', bytes), chunks: pieces }, schema, {
    call: (...args) => printer.print(...args),
    flush: () => printer.flush(),
    notify: (notice) => notices.push(notice),
  }).catch((thrown) => {
    if (thrown instanceof TfwireError) return thrown;
    throw thrown;
  });
  const lines = Buffer.concat(chunks).toString().split('\n').slice(0, -1);
  return { lines, calls: format === 'json' ? lines.map((line) => JSON.parse(line)) : [], notices, error };
}

/** Op `id`, which gives a vector of `id` elements, so that a response shows which request it answers. */
export function operation(id, contentBytes = 0) {
  const tensor = {
    dtype: 1,
    tensorShape: { dim: [{ size: contentBytes / 4 }] },
    tensorContent: Buffer.alloc(contentBytes),
  };
  const opInputs = [contentBytes ? { tensor } : { remoteHandle: { opId: id - 1 } }];
  const queue = [{ operation: { id, name: ARITHMETIC[id % 3], opInputs, attrs: { T: { type: 1 } } } }];
  return [
    STREAM.request.encode({ contextId: 7, queue }),
    STREAM.response.encode({ queueResponse: [{ shape: [{ dim: [{ size: id }] }] }] }),
  ];
}

/** Ops 1 to `count` on stream 1, sent in bursts of `burst` before their responses. `sizeOf` gives each an inline tensor. */
export function streamOfOps(count, { burst = 1, sizeOf = () => 0, ...options } = {}) {
  const talk = new Conversation(options).open(1, STREAM.path).accept(1);
  for (let first = 1; first <= count; first += burst) {
    const calls = Array.from({ length: Math.min(burst, count - first + 1) }, (_, at) =>
      operation(first + at, sizeOf(first + at)),
    );
    for (const [request] of calls) talk.message(CLIENT, 1, request);
    for (const [, response] of calls) talk.message(SERVER, 1, response);
  }
  return talk;
}

export const requestId = ({ request }) => request && Number(request.queue[0].operation.id);
export const responseId = ({ response }) => response && Number(response.queueResponse[0].shape[0].dim[0].size);
export const arithmeticIn = (calls) => calls.flatMap(({ ops }) => ops.filter((op) => ARITHMETIC.includes(op)));
export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
