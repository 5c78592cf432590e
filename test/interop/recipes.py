"""Has TensorFlow write the files that docs/recipes.md reads into the current directory, and what it makes of them."""

import json

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.default_rng(3)

losses = np.float32([2 / (step + 1) if step < 13 else np.nan for step in range(16)])
for run, factor in [("train", 1), ("rerun", 1 + 1e-5), ("other", 1.01)]:
    with tf.summary.create_file_writer(f"logs/{run}").as_default() as writer:
        for step, loss in enumerate(losses):
            tf.summary.scalar("loss", loss * np.float32(factor), step=10 * step)
            tf.summary.scalar("accuracy", np.nan if step == 2 else step / 16, step=10 * step)
        writer.close()

with tf.Graph().as_default(), v1.summary.FileWriter("old-logs/train") as writer:
    for step, loss in enumerate(losses):
        values = [dict(tag="accuracy", simple_value=np.nan), dict(tag="loss", simple_value=loss)]
        writer.add_summary(v1.Summary(value=values), 10 * step)

with tf.Graph().as_default() as graph, v1.Session() as session:
    proj = v1.get_variable("proj", initializer=np.float32(rng.normal(size=(40, 3))))
    tf.matmul(v1.placeholder(tf.float32, [None, 40]), proj, name="out")
    session.run(v1.global_variables_initializer())
    np.save("want-proj.npy", session.run(proj))
    frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["out"])
tf.io.write_graph(frozen, ".", "frozen.pb", as_text=False)

model = tf.Module()
model.dense = tf.Module()
model.dense.kernel = tf.Variable(rng.normal(size=(5, 2)))
model.apply = tf.function(lambda x: x @ model.dense.kernel, input_signature=[tf.TensorSpec([None, 5], tf.float64)])
tf.saved_model.save(model, "saved")
tf.train.Checkpoint(model).save("earlier/ckpt")
model.dense.kernel[1, 1].assign(7)
tf.saved_model.save(model, "saved-later")
tf.train.Checkpoint(model).save("checkpoints/ckpt")
np.save("want-kernel.npy", model.dense.kernel.numpy())

with tf.io.TFRecordWriter("train.tfrecord") as writer:
    for index in range(5):
        example = tf.train.Example()
        image = tf.io.encode_png(rng.integers(0, 256, (16, 16, 3), np.uint8)).numpy()
        example.features.feature["image"].bytes_list.value.append(image)
        example.features.feature["label"].int64_list.value.append(index)
        if index % 2:
            example.features.feature["mask"].float_list.value.extend([0.5, 1])
        if index == 3:
            tf.io.write_file("want-image.png", image)
        writer.write(example.SerializeToString())

# To tfwire this is a blob of no known type: no type has the field that is added at the end.
for name, producer in [("blob.bin", 27), ("want-changed.bin", 300)]:
    frozen.versions.producer = producer
    tf.io.write_file(name, frozen.SerializeToString(deterministic=True) + b"\xf8\x7f\x81\x00")

print(json.dumps([None if np.isnan(loss) else float(loss) for loss in losses]))
