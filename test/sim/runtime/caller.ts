import { parseAddress } from '../../../src/rpc/address.ts';
import { Channel } from '../../../src/rpc/channel.ts';
import { methodsOf } from '../../../src/rpc/services.ts';
import { codeName } from '../../../src/rpc/status.ts';

const SERVICES = [
  'tensorflow.WorkerService',
  'tensorflow.eager.EagerService',
  'tensorflow.MasterService',
  'tfwire.WorkerControl',
];

export function methodNamed(name) {
  return SERVICES.flatMap(methodsOf).find((method) => method.name === name || method.path === name);
}

/** One connection to a worker, real or simulated. A call fails with an Error that reads "CODE: message". */
export function connect(address) {
  const channel = new Channel(parseAddress(address));
  return {
    async call(name, request = {}, options = {}) {
      try {
        return await channel.call(methodNamed(name), request, options);
      } catch (error) {
        throw Object.assign(new Error(`${codeName(error.code)}: ${error.message}`), { code: codeName(error.code) });
      }
    },

    /** Writes every request, half-closes and waits for the status. */
    streamAll(requests, timeoutMs = 30_000) {
      const stream = channel.stream(methodNamed('StreamingEnqueue'));
      const responses = [];
      const timer = setTimeout(() => stream.cancel(), timeoutMs);
      stream.on('data', (response) => responses.push(response));
      stream.on('error', () => {});
      for (const request of requests) stream.write(request);
      stream.end();
      return new Promise((resolve) => {
        stream.on('status', ({ code, details }) => {
          clearTimeout(timer);
          setImmediate(resolve, { responses, code: codeName(code), message: details });
        });
      });
    },

    close: () => channel.close(),
  };
}
