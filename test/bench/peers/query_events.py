"""query_events.py QUESTION FILE: answers a question about the tensor scalars of TensorFlow 2. `write` makes FILE."""
import sys

import numpy as np
import tensorflow as tf

question, path = sys.argv[1:]
write = sys.stdout.write

if question == "write":
    rng = np.random.default_rng(1)
    event = tf.compat.v1.Event()
    value = event.summary.value.add(tensor=dict(dtype="DT_FLOAT", tensor_shape={}))
    value.metadata.plugin_data.plugin_name = "scalars"
    with tf.io.TFRecordWriter(path) as writer:
        for index, number in enumerate(rng.standard_normal(1_000_000, np.float32)):
            event.wall_time, event.step = 1.7e9 + index / 7, index // 2
            value.tag = ("loss", "accuracy")[index % 2]
            value.tensor.tensor_content = number.tobytes()
            writer.write(event.SerializeToString())
elif question == "step":
    for event in tf.compat.v1.train.summary_iterator(path):
        if event.step >= 499_000:
            write(f"{event.step}\n")
elif question == "tag":
    for event in tf.compat.v1.train.summary_iterator(path):
        for value in event.summary.value:
            if value.tag == "loss":
                write(f"{event.step},{tf.make_ndarray(value.tensor)}\r\n")
elif question == "value":
    for event in tf.compat.v1.train.summary_iterator(path):
        for value in event.summary.value:
            if value.tag == "loss" and float(tf.make_ndarray(value.tensor)) > 3:
                write(f"{event.step}\n")
