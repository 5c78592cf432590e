import { join } from 'node:path';
import { expect, it } from 'vitest';
import { jsonLines, start, tempDir, tfwire } from '../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const SIZES = [0, 1, 7, 8, 9, 250, 300_000];

const SCRIPT = `
import json, sys
import tensorflow as tf
from tensorflow.core.util.event_pb2 import Event
# tf.io.TFRecordWriter does not let SNAPPY through to this.
from tensorflow.python.lib.io._pywrap_record_io import RecordWriter, RecordWriterOptions

for kind in ['', 'GZIP', 'ZLIB', 'SNAPPY']:
    with RecordWriter('theirs' + kind, RecordWriterOptions(kind)) as writer:
        for size in json.loads(sys.argv[1]):
            writer.write(Event(step=size, file_version='x' * size).SerializeToString())
    RecordWriter('empty' + kind, RecordWriterOptions(kind)).close()

events = [Event.FromString(record.numpy()) for record in tf.data.TFRecordDataset('ours')]
print(json.dumps([[event.step, len(event.file_version)] for event in events]))
`;

it('TensorFlow reads the TFRecord files we write, and we read its plain, gzip, zlib and snappy ones', async () => {
  const cwd = tempDir();
  const events = SIZES.map((size) => ({ ...(size > 0 && { step: String(size) }), fileVersion: 'x'.repeat(size) }));
  const input = events.map((event) => JSON.stringify(event)).join('\n');
  await tfwire(['encode', 'Event', '--framing', 'tfrecord', '-o', 'ours'], { input, cwd });

  const python = await start(PYTHON, ['-c', SCRIPT, JSON.stringify(SIZES)], { cwd, env: TENSORFLOW_ENV }).done;
  expect(python.status, python.stderr).toBe(0);
  expect(JSON.parse(python.stdout)).toEqual(SIZES.map((size) => [size, size]));

  for (const kind of ['', 'GZIP', 'ZLIB', 'SNAPPY']) {
    const decode = (name) => tfwire(['decode', 'Event', join(cwd, name + kind), '--format', 'json']);
    expect(jsonLines((await decode('theirs')).stdout)).toEqual(events);
    if (kind.includes('Z')) expect(await decode('empty')).toMatchObject({ status: 0, stdout: '' });
  }
});
