"""What only a v1.Session does, against the workers of cluster.txtpb."""

import subprocess
import time
import unittest

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import config_pb2

from forms import WORKERS, config_with

tf.disable_eager_execution()
MASTER = f"grpc://{WORKERS[0]}"


class SessionClient(unittest.TestCase):
    def setUp(self):
        tf.reset_default_graph()

    def test_1_variables_are_shared_until_a_reset_unless_isolated(self):
        with tf.device("/job:worker/task:1"):
            step = tf.get_variable("step", initializer=np.int64(7), use_resource=True)
        with tf.Session(MASTER) as session:
            self.assertFalse(session.run(tf.is_variable_initialized(step)))
            session.run(tf.global_variables_initializer())
        with tf.Session(f"grpc://{WORKERS[1]}") as session:
            self.assertEqual(session.run(step.assign_add(1)), 8)
        with tf.Session(MASTER, config=tf.ConfigProto(isolate_session_state=True)) as session:
            self.assertRaises(tf.errors.FailedPreconditionError, session.run, step)
        tf.Session.reset(MASTER)
        with tf.Session(MASTER) as session:
            self.assertRaises(tf.errors.FailedPreconditionError, session.run, step)

    def test_2_callables(self):
        x = tf.placeholder(tf.float32, [None])
        with tf.device("/job:worker/task:1/device:TPU:0"):
            y = x * 3
        with tf.Session(MASTER) as session:
            triple = session._make_callable_from_options(config_pb2.CallableOptions(feed=[x.name], fetch=[y.name]))
            self.assertEqual(triple(np.float32([1, 2]))[0].tolist(), [3, 6])
            self.assertEqual(session.make_callable(y, [x])([5]).tolist(), [15])
            self.assertEqual(session.run(y + 1, {y: [1]}).tolist(), [2])
            self.assertRaisesRegex(tf.errors.InvalidArgumentError, "must feed", session.run, y)

    def test_3_a_dequeue_that_times_out_takes_nothing(self):
        with tf.device("/job:worker/task:1/device:TPU:2"):
            dequeue = tf.raw_ops.OutfeedDequeue(dtype=tf.int32, shape=[])
            enqueue = tf.raw_ops.OutfeedEnqueue(input=11)
        with tf.Session(MASTER) as session:
            with self.assertRaises(tf.errors.DeadlineExceededError):
                session.run(dequeue, options=tf.RunOptions(timeout_in_ms=200))
            time.sleep(0.5)
            # The dequeue waits within the step for the enqueue beside it.
            self.assertEqual(session.run([dequeue, enqueue]), [11, None])

    def test_4_a_cluster_def_renames_the_job(self):
        with tf.Session(MASTER, config=config_with({"tpu_worker": WORKERS})) as session:
            self.assertIn("/job:tpu_worker/replica:0/task:1/device:TPU:2", [each.name for each in session.list_devices()])
            with tf.device("/job:tpu_worker/task:1/device:CPU:0"):
                self.assertIn(b"worker-1", session.run(tf.raw_ops.WorkerHeartbeat(request=b"")))

    def test_5_ops_that_no_step_needs_do_no_harm(self):
        variable = tf.Variable([1.0, 2.0], use_resource=True)
        tf.train.Saver()
        with tf.Session(MASTER) as session:
            session.run(variable.initializer)
            self.assertEqual(session.run(variable * 2).tolist(), [2, 4])

    def test_6_a_worker_that_has_gone_holds_up_only_its_own_steps(self):
        pings = []
        for task in (0, 1):
            with tf.device(f"/job:worker/task:{task}/device:CPU:0"):
                pings.append(tf.raw_ops.WorkerHeartbeat(request=b""))
        with tf.Session(MASTER) as session:
            session.run(pings)
            subprocess.check_call(["tfwire", "sim", "inject", "crash", "--worker", "1"])
            self.assertRaises(tf.errors.DeadlineExceededError, session.run, pings[1], options=tf.RunOptions(timeout_in_ms=500))
            self.assertIn(b"worker-0", session.run(pings[0]))
        with tf.Session(MASTER, config=tf.ConfigProto(device_filters=["/job:worker/task:0"])) as session:
            self.assertIn(b"worker-0", session.run(pings[0]))


unittest.main()
