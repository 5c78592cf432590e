"""Runs a known list of ops on the workers at $TFWIRE_TARGET, eagerly or in a graph, and prints the list as JSON."""

import json
import os
import random
import sys

import numpy as np
import tensorflow as tf

WORKERS = os.environ["TFWIRE_TARGET"].split(",")
LAST = f"/job:worker/replica:0/task:{len(WORKERS) - 1}/device:CPU:0"
mode, count = sys.argv[1], int(sys.argv[2])
names = random.Random(count).choices(["AddV2", "Mul", "Sub"], k=count)


def eager():
    tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": WORKERS}), make_master_device_default=False)
    small, large = tf.constant([1.0, 2.0]), tf.constant(np.arange(100_000, dtype=np.float32))
    for index, name in enumerate(names):
        x = large if index % 100 == 50 and count < 1000 else small
        with tf.device(LAST):
            y = getattr(tf.raw_ops, name)(x=x, y=x)
        if index % 10 == 0:
            y.numpy()
    y.numpy()


def graph():
    with tf.Graph().as_default(), tf.compat.v1.Session(f"grpc://{WORKERS[0]}") as session:
        x = tf.compat.v1.placeholder(tf.float32, [2])
        with tf.device(LAST):
            results = {name: getattr(tf.raw_ops, name)(x=x, y=x) for name in set(names)}
        for name in names:
            session.run(results[name], {x: [1, 2]})


{"eager": eager, "graph": graph}[mode]()
print(json.dumps(names))
