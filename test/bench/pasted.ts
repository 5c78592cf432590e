import { eventStream, outputOf } from './inputs.ts';
import { tfwire } from './run.ts';

const events = (scale) => eventStream(20_000 * scale, 'tfrecord');

/** Each record of the event stream on a line of its own, in hex at the `$_` of `template`. */
function lines(name, template) {
  const script = `
    const file = require('fs').readFileSync(process.argv[1]);
    const lines = [];
    for (let at = 0, size = 0; at < file.length; at += size + 16) {
      size = file.readUInt32LE(at);
      lines.push(${JSON.stringify(template)}.replace('$_', file.toString('hex', at + 12, at + 12 + size)));
    }
    console.log(lines.join('\\n'));`;
  return (scale) => {
    const file = outputOf(`${name}-${scale}.txt`, { argv: [process.execPath, '-e', script, events(scale)] });
    return tfwire('decode', 'Event', file, '--format', 'json');
  };
}

/** In the form of the commands in growth.ts. */
export const PASTED_COMMANDS = {
  'decode of hex lines': lines('hex-lines', '$_'),
  'decode of a log': lines('log-lines', 'I0412 08:15:02.441870 2290 poll.py:93] body=$_ took=3ms'),
};
