"""Fits a line on four TPU cores. After each step, each core puts its loss in its outfeed."""

import os

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
slope = tf.get_variable("slope", initializer=0.0, use_resource=True)


def train(x):
    def step(count):
        loss = tf.square(slope * x - 3 * x)
        update = tf.tpu.CrossShardOptimizer(tf.train.GradientDescentOptimizer(0.05)).minimize(loss)
        with tf.control_dependencies([update, tf.raw_ops.OutfeedEnqueue(input=loss)]):
            return [count + 1]

    return tf.while_loop(lambda count: count < 5, step, [0])


loop = tf.tpu.replicate(train, [[1.0], [2.0], [3.0], [4.0]])
with tf.Session("grpc://" + os.environ["TFWIRE_TARGET"].split(",")[0]) as session:
    session.run([slope.initializer, tf.tpu.initialize_system()])
    session.run(loop)
    session.run(tf.tpu.shutdown_system())
