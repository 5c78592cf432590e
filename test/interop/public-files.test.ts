import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tfwire } from '../support/cli.ts';
import { HAS_REFERENCE, PROTOC, REFERENCE } from './support/peers.ts';

const FOLDER = join(REFERENCE, 'public-files');
const rows = HAS_REFERENCE ? readFileSync(join(FOLDER, 'index.tsv'), 'utf8').trim().split('\n').slice(1) : [];

function protoc(action, type, input) {
  const schema = `--descriptor_set_in=${join(REFERENCE, 'tensorflow/schema.binpb')}`;
  return execFileSync(PROTOC, [schema, `--${action}=${type}`], { input, maxBuffer: 2 ** 30 });
}

function recordsOf(bytes) {
  const records = [];
  for (let at = 0; at < bytes.length; at += 16 + records.at(-1).length) {
    records.push(bytes.subarray(at + 12, at + 12 + bytes.readUInt32LE(at)));
  }
  return records;
}

describe.skipIf(!HAS_REFERENCE)('files that TensorFlow wrote', () => {
  describe.each(rows.map((row) => row.split('\t')))('%s', (file, type, form) => {
    const isStream = form === 'tfrecord';
    const content = readFileSync(join(FOLDER, file));
    const original = () => (form === 'text' ? protoc('encode', type, content) : content);

    // protoc takes one message a run, so it judges a stream by its first records and a spread of the rest.
    const sampled = (items) => items.filter((_, index) => index < 4 || index % Math.ceil(items.length / 12) === 0);
    const textsOf = (bytes) =>
      (isStream ? sampled(recordsOf(bytes)) : [bytes]).map((each) => `${protoc('decode', type, each)}`);

    async function run(args, input) {
      const result = await tfwire(args, { input });
      expect(result.status, result.stderr).toBe(0);
      return result;
    }

    test('prints as protoc prints it', async () => {
      const { stdout } = await run(['decode', type, '--format', 'text'], original());
      const texts = isStream ? sampled(stdout.split(/^\n?# record \d+\n/m).slice(1)) : [stdout];
      expect(texts).toEqual(textsOf(original()));
    });

    test.each(['text', 'json'])('keeps its meaning through %s', async (format) => {
      const printed = await tfwire(['decode', type, '--format', format], { input: original() });
      expect(printed.status, printed.stderr).toBe(0);
      const { bytes } = await run(['encode', type, ...(isStream ? ['--framing', 'tfrecord'] : [])], printed.stdout);
      // JSON opens an Any, whose maps may then come back in another order. The last check covers what it holds.
      const comparable = (text) => (format === 'json' ? text.replace(/(type_url: .*\n *value: ).*/g, '$1') : text);
      expect(textsOf(bytes).map(comparable)).toEqual(textsOf(original()).map(comparable));
      expect((await run(['decode', type, '--format', format], bytes)).stdout).toBe(printed.stdout);
    });

    test('holds no tensor or message that pretty cannot open', async () => {
      expect((await run(['decode', type], original())).stdout).not.toMatch(/# not a /);
    });

    test('is among the best fits that inspect finds', async () => {
      const { stdout } = await run(['inspect', '--format', 'json', '--count', '3'], original());
      const { candidates } = JSON.parse(stdout.trim().split('\n').at(-1));
      expect(candidates.filter(({ rank }) => rank === 1).map((fit) => fit.type)).toContain(type);
    });

    if (form === 'text') {
      test('encodes as protoc encodes it', async () => {
        expect(textsOf((await run(['encode', type], content)).bytes)).toEqual(textsOf(original()));
      });
    }
  });
});
