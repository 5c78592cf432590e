"""What only an eager client does, against the workers of cluster.txtpb."""

import concurrent.futures
import gc
import json
import subprocess
import time
import unittest

import tensorflow as tf
from tensorflow.python.eager import context

from forms import WORKERS

tf.config.experimental_connect_to_host(WORKERS)


def tfwire(*args):
    return subprocess.check_output(["tfwire", *args], text=True)


def handles_on_first_worker():
    return int(json.loads(tfwire("sim", "status", "--format", "json").splitlines()[0])["handles"])


class EagerClient(unittest.TestCase):
    def test_1_a_job_name_is_enough_of_a_scope(self):
        with tf.device("/job:worker"):
            self.assertIn(b"worker", tf.raw_ops.WorkerHeartbeat(request=b"").numpy())
        self.assertTrue(context.check_alive("/job:worker/replica:0/task:1"))

    def test_2_tensors_that_go_out_of_use_are_released(self):
        with tf.device("/job:worker/task:0"):
            variables = [tf.Variable(float(number)) for number in range(50)]
        self.assertEqual(variables[-1].numpy(), 49)
        held = handles_on_first_worker()
        self.assertGreaterEqual(held, 50)
        del variables
        gc.collect()
        deadline = time.monotonic() + 30
        while handles_on_first_worker() > held - 50:
            self.assertLess(time.monotonic(), deadline)

    def test_3_async_scope(self):
        with tf.device("/job:worker/task:1/device:TPU:0"):
            total = tf.Variable(0)
            add = tf.function(lambda amount: total.assign_add(amount))
            with tf.experimental.async_scope():
                for amount in range(100):
                    add(tf.constant(amount))
        self.assertEqual(total.numpy(), 4950)

    def test_4_a_blocked_dequeue_lets_other_connections_through(self):
        def dequeue():
            with tf.device("/job:worker/task:0/device:TPU:2"):
                return tf.raw_ops.OutfeedDequeue(dtype=tf.int32, shape=[2]).numpy().tolist()

        with concurrent.futures.ThreadPoolExecutor() as pool:
            blocked = pool.submit(dequeue)
            while "OutfeedDequeue" not in tfwire("sim", "log", "--format", "json"):
                pass
            tfwire("heartbeat", "--timeout", "10s")
            self.assertFalse(blocked.done())
            tfwire("outfeed", "push", "--worker", "0", "--device", "2", "--dtype", "int32", "-d", "[4,2]")
            self.assertEqual(blocked.result(), [4, 2])

    def test_5_connecting_again_keeps_tensors(self):
        with tf.device("/job:worker/task:1"):
            kept = tf.Variable(3)
        tf.config.experimental_connect_to_host(WORKERS)
        with tf.device("/job:worker/task:1"):
            self.assertEqual((kept * 2).numpy(), 6)

    def test_6_a_restart_aborts_the_client(self):
        tfwire("sim", "inject", "restart", "--worker", "1")
        deadline = time.monotonic() + 30
        with self.assertRaisesRegex(tf.errors.AbortedError, "restart"):
            while time.monotonic() < deadline:
                try:
                    with tf.device("/job:worker/task:1"):
                        tf.raw_ops.WorkerHeartbeat(request=b"").numpy()
                except tf.errors.UnavailableError:
                    time.sleep(0.1)


unittest.main()
