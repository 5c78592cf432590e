"""A real TensorFlow server on a free port. It prints its address, and ends when its standard input closes."""

import socket
import sys

import tensorflow as tf


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


if __name__ == "__main__":
    address = free_address()
    server = tf.distribute.Server({"worker": [address]}, job_name="worker", task_index=0)
    print(address, flush=True)
    sys.stdin.read()
