"""A TensorFlow client's seconds for one step: `client_steps.py eager|session|loop|train ADDRESS`. `serve` is a real server."""

import socket
import sys
import time

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
WORKER = "/job:worker/task:0/device:CPU:0"


def serve():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server = tf.distribute.Server({"worker": [address]}, job_name="worker", task_index=0)
    print(address, flush=True)
    server.join()


def eager(address):
    tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": [address]}))
    with tf.device(WORKER):
        total = tf.Variable(tf.zeros([16]))

    def step():
        with tf.device(WORKER):
            total.assign_add(tf.ones([16]) + total * 0.5).numpy()

    return step


def session(address):
    v1.disable_eager_execution()
    change = v1.placeholder(tf.float32, [16])
    total = tf.Variable(tf.zeros([16]))
    update = total.assign_add(change - total * 0.5)
    client = v1.Session("grpc://" + address)
    client.run(total.initializer)
    return lambda: client.run(update, {change: [1.0] * 16})


def loop(address):
    v1.disable_eager_execution()
    start = v1.placeholder(tf.float32, [16])
    result = tf.while_loop(lambda i, _: i < 1000, lambda i, x: (i + 1, x * 0.5 + 1), [0, start])
    client = v1.Session("grpc://" + address)
    return lambda: client.run(result, {start: [1.0] * 16})


def train(address):
    v1.disable_eager_execution()
    features = v1.placeholder(tf.float32, [32, 16])
    predictions = tf.nn.relu(features @ v1.get_variable("hidden", [16, 32])) @ v1.get_variable("output", [32, 1])
    update = v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(predictions - 1)))
    client = v1.Session("grpc://" + address)
    client.run(v1.global_variables_initializer())
    batch = np.ones([32, 16], np.float32)
    return lambda: client.run(update, {features: batch})


def seconds_a_step(step, seconds):
    started, steps = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        step()
        steps += 1
    return (time.perf_counter() - started) / steps


if sys.argv[1] == "serve":
    serve()
else:
    step = {"eager": eager, "session": session, "loop": loop, "train": train}[sys.argv[1]](sys.argv[2])
    seconds_a_step(step, 2)
    print(seconds_a_step(step, 3))
