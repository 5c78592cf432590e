"""Trains a small model with TPUEstimator (TensorFlow 2.15), and compares the weights with those a CPU gives.

Usage: python tpu_estimator.py regression|classifier MODEL_DIR
"""

import os
import sys

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from tensorflow_estimator.python.estimator.api._v1 import estimator

MODEL, MODEL_DIR = sys.argv[1:]
STEPS, STEPS_PER_LOOP, BATCH = 60, 10, 16

# One loop is one pass over the data, so a run that resumes sees the same batches as one that never stopped.
random = np.random.RandomState(0)
if MODEL == "regression":
    FEATURES = random.randn(STEPS_PER_LOOP, BATCH, 3).astype(np.float32)
    LABELS = FEATURES @ np.float32([[1], [-2], [0.5]]) + 1
else:
    FEATURES = random.randint(20, size=(STEPS_PER_LOOP, BATCH, 4)).astype(np.int32)
    LABELS = FEATURES[..., 0] % 3


def input_fn(params):
    """Gives each host its share of every batch."""
    size = params["batch_size"]
    start = size * params["context"].current_host if size < BATCH else 0
    share = tuple(np.concatenate(data[:, start : start + size]) for data in (FEATURES, LABELS))
    return tf.data.Dataset.from_tensor_slices(share).repeat().batch(size, drop_remainder=True).prefetch(2)


def fixed(*shape):
    return tf.constant_initializer(np.random.RandomState(1).uniform(-0.5, 0.5, shape))


def regression(features, labels):
    hidden = tf.layers.dense(features, 8, tf.tanh, kernel_initializer=fixed(3, 8))
    predictions = tf.layers.dense(hidden, 1, kernel_initializer=fixed(8, 1))
    return tf.losses.mean_squared_error(labels, predictions), tf.train.MomentumOptimizer(0.05, 0.9)


def classifier(features, labels):
    table = tf.get_variable("embedding", [20, 6], initializer=fixed(20, 6))
    embedded = tf.reduce_mean(tf.nn.embedding_lookup(table, features), axis=1)
    hidden = tf.layers.dense(embedded, 8, tf.nn.relu, kernel_initializer=fixed(6, 8))
    logits = tf.layers.dense(hidden, 3, kernel_initializer=fixed(8, 3))
    return tf.losses.sparse_softmax_cross_entropy(labels, logits), tf.train.AdamOptimizer(0.02)


def model_fn(features, labels, mode, params):
    loss, optimizer = {"regression": regression, "classifier": classifier}[MODEL](features, labels)
    if params["use_tpu"]:
        optimizer = tf.tpu.CrossShardOptimizer(optimizer)
    step = tf.train.get_global_step()

    def write_summaries(steps, losses):
        """Runs on the first worker's CPU, with what each core put in its outfeed."""
        with tf2.summary.create_file_writer(params["summary_dir"]).as_default():
            tf2.summary.scalar("core_loss", tf.reduce_mean(losses), step=steps[0])
        return tf.summary.all_v2_summary_ops()

    host_call = (write_summaries, [tf.reshape(step, [1]), tf.reshape(loss, [1])])
    return estimator.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=optimizer.minimize(loss, step), host_call=host_call)


def train(name, master):
    model_dir = os.path.abspath(os.path.join(MODEL_DIR, name))
    config = estimator.tpu.RunConfig(
        master=master,
        model_dir=model_dir,
        tpu_config=estimator.tpu.TPUConfig(
            iterations_per_loop=STEPS_PER_LOOP,
            per_host_input_for_training=estimator.tpu.InputPipelineConfig.PER_HOST_V1,
        ),
    )
    params = {"summary_dir": os.path.join(model_dir, "summaries")}
    model = estimator.tpu.TPUEstimator(model_fn, config=config, use_tpu=bool(master), train_batch_size=BATCH, params=params)
    model.train(input_fn, max_steps=STEPS)
    return model


tf.logging.set_verbosity(tf.logging.INFO)
on_tpu = train("tpu", "grpc://" + os.environ["TFWIRE_TARGET"].split(",")[0])
on_cpu = train("cpu", None)
gap = max(np.abs(on_tpu.get_variable_value(name) - on_cpu.get_variable_value(name)).max() for name in on_cpu.get_variable_names())
print(f"step {on_tpu.get_variable_value('global_step')}, largest difference from the CPU's weights: {gap:.1e}")
sys.exit(int(not gap < 1e-3))
