import { expect, test } from 'vitest';
import { shell, tempDir } from '../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const READ_BACK = `
import glob, json, numpy as np, tensorflow as tf
expected = [np.array(t["values"], t["dtype"]) for line in open("items.jsonl") for t in json.loads(line)["tensors"]]
records = tf.data.TFRecordDataset("items.tfrecord")
for name, found in {
    "tfrecord": [tf.io.parse_tensor(record, want.dtype).numpy() for record, want in zip(records, expected)],
    "npy": [np.load(path) for path in sorted(glob.glob("items/*.npy"))],
}.items():
    print(name, len(found), all(a.dtype == b.dtype and np.array_equal(a, b) for a, b in zip(found, expected)))
`;

test('TensorFlow and numpy read the same tensors from a drain in every format', async () => {
  const drain = "tfwire outfeed drain --sim --cores 1 --seed 5 --steps 4 --outfeed 'float32[2,3],int64[4],bool[]'";
  const { stdout, stderr } = await shell(
    `${drain} --format json -o items.jsonl && ${drain} --format tfrecord -o items.tfrecord && ` +
      `${drain} --format npy -o items && ${PYTHON} -`,
    { cwd: tempDir(), env: TENSORFLOW_ENV, input: READ_BACK },
  );
  expect(stdout, stderr).toBe('tfrecord 12 True\nnpy 12 True\n');
});

const READ_CURVES = `
import csv, json, numpy as np
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
items = [json.loads(line) for line in open("items.jsonl")]
runs = EventMultiplexer(size_guidance={"histograms": 0}).AddRunsFromDirectory("logs").Reload()
print(sorted(runs.Runs()), sorted(runs.Runs()["worker0-device1"]["scalars"]))
for item, row in zip(items, csv.DictReader(open("items.csv", newline="")), strict=True):
    want = dict(zip(item["names"], (np.array(t["values"], t["dtype"]) for t in item["tensors"])))
    run = f"worker0-device{item['device']}"
    loss, weights = runs.Scalars(run, "loss")[item["seq"]], runs.Histograms(run, "weights")[item["seq"]].histogram_value
    assert (loss.step, loss.value, np.float32(row["loss"])) == (want["step"], want["loss"], want["loss"])
    assert (weights.min, weights.max, sum(weights.bucket)) == (want["weights"].min(), want["weights"].max(), 12)
print(len(items))
`;

test("TensorBoard and Python's csv read the demo's curves", async () => {
  const drains = ['json -o items.jsonl', 'csv -o items.csv', 'tfevents -o logs'];
  const script = [...drains.map((flags) => `tfwire outfeed drain --sim --format ${flags}`), `${PYTHON} -`].join(' && ');
  const { stdout, stderr } = await shell(script, { cwd: tempDir(), env: TENSORFLOW_ENV, input: READ_CURVES });
  expect(stdout, stderr).toBe("['worker0-device0', 'worker0-device1'] ['accuracy', 'loss']\n10\n");
});
