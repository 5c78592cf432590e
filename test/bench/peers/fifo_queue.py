"""A real TensorFlow worker and its reader. A CPU build has no outfeed, so a remote FIFOQueue stands in.

fifo_queue.py start | serve | read ADDRESS BYTES COUNT
"""
import os
import socket
import sys
import time

import tensorflow as tf


def start():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server = tf.distribute.Server({"worker": [address]})
    print(address, flush=True)
    return server


def read(address, size, count):
    warm_up = 20
    tf.config.experimental_connect_to_host(address)
    with tf.device("/job:worker/replica:0/task:0/device:CPU:0"):
        item = tf.random.normal([size // 4])
        queue = tf.queue.FIFOQueue(count + warm_up, tf.float32, shapes=[item.shape])
        for _ in range(count + warm_up):
            queue.enqueue(item)
        for _ in range(warm_up):
            queue.dequeue().numpy()
        started = time.perf_counter()
        for _ in range(count):
            queue.dequeue().numpy()
        print(time.perf_counter() - started, flush=True)


if sys.argv[1] == "read":
    read(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
elif sys.argv[1] == "serve":
    start().join()
else:
    start()
# Tearing TensorFlow down is no part of the work compared.
os._exit(0)
