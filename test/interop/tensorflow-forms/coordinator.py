"""What a coordinator does, in the form named by the first argument, against the workers of cluster.txtpb."""

import collections
import json
import subprocess
import sys
import time
import unittest

import numpy as np
import tensorflow as tf
from numpy.testing import assert_array_equal
from tensorflow.core.util import event_pb2

from forms import FORMS

form = FORMS[sys.argv.pop(1)]()
ops = tf.raw_ops
steps = collections.Counter()


def cpu(task):
    return f"/job:worker/replica:0/task:{task}/device:CPU:0"


def tpu(task, core):
    return f"/job:worker/replica:0/task:{task}/device:TPU:{core}"


def next_step(task, core):
    steps[task, core] += 1
    return steps[task, core] - 1


def heartbeat(task, **fields):
    request = event_pb2.WorkerHeartbeatRequest(**fields).SerializeToString()
    response = form.run(cpu(task), lambda fed: ops.WorkerHeartbeat(request=fed), np.array(request, object))
    return event_pb2.WorkerHeartbeatResponse.FromString(response)


def status(task):
    lines = subprocess.check_output(["tfwire", "sim", "status", "--format", "json"], text=True)
    return [json.loads(line) for line in lines.splitlines()][task]


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


class Test1Devices(unittest.TestCase):
    def test_lists_every_tpu(self):
        self.assertEqual(sorted(form.tpus()), [tpu(task, core) for task in (0, 1) for core in (0, 1, 2)])


class Test2Outfeed(unittest.TestCase):
    def test_dequeue(self):
        attrs = dict(dtype=tf.float32, shape=[2, 3])
        for task in (0, 1):
            for device, body in [
                (cpu(task), lambda: ops.OutfeedDequeue(device_ordinal=0, **attrs)),
                (cpu(task), lambda: ops.OutfeedDequeueV2(device_ordinal=0, **attrs)),
                (tpu(task, 0), lambda: ops.OutfeedDequeue(**attrs)),
                (tpu(task, 1), lambda: ops.OutfeedDequeue(device_ordinal=0, **attrs)),
            ]:
                same(form.run(device, body), np.full([2, 3], next_step(task, 0), np.float32))

    def test_dequeue_tuple(self):
        attrs = dict(dtypes=[tf.int64, tf.float32], shapes=[[2], []])
        for task in (0, 1):
            for device, body in [
                (cpu(task), lambda: ops.OutfeedDequeueTuple(device_ordinal=1, **attrs)),
                (cpu(task), lambda: ops.OutfeedDequeueTupleV2(device_ordinal=1, **attrs)),
                (tpu(task, 1), lambda: ops.OutfeedDequeueTuple(**attrs)),
            ]:
                first, second = form.run(device, body)
                step = next_step(task, 1)
                same(first, np.full([2], step, np.int64))
                same(second, np.float32(step))

    def test_what_a_tpu_enqueues_comes_out(self):
        loss, labels = np.float32([0.5, -2]), np.int32([[7]])
        form.run(tpu(1, 2), lambda x: ops.OutfeedEnqueue(input=x), loss)
        same(form.run(cpu(1), lambda: ops.OutfeedDequeue(dtype=tf.float32, shape=[2], device_ordinal=2)), loss)
        form.run(tpu(1, 2), lambda x, y: ops.OutfeedEnqueueTuple(inputs=[x, y]), loss, labels)
        both = form.run(tpu(1, 2), lambda: ops.OutfeedDequeueTuple(dtypes=[tf.float32, tf.int32], shapes=[[2], [1, 1]]))
        same(both[0], loss)
        same(both[1], labels)

    def test_a_wrong_dequeue_takes_nothing(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "must specify a device_ordinal"):
            form.run(cpu(0), lambda: ops.OutfeedDequeue(dtype=tf.float32, shape=[2, 3]))
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"float32\[2,3\]"):
            form.run(tpu(0, 0), lambda: ops.OutfeedDequeue(dtype=tf.float32, shape=[5]))
        self.assertEqual(form.run(tpu(0, 0), lambda: ops.OutfeedDequeue(dtype=tf.float32, shape=[2, 3]))[0, 0], next_step(0, 0))


class Test3Computing(unittest.TestCase):
    def test_operators(self):
        x, y = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([[10], [20]])
        formulas = [
            lambda x, y: (x + y) * 2 - 1.5,
            lambda x, y: 3 - x * y + [1.0, 2.0, 3.0],
            lambda x, y: x * x,
            lambda x, y: (x - y) * (x - y),
            lambda x, y: x + x + x + x,
            lambda x, y: x * 2 + x * 3 + y,
            lambda x, y: (0 - x) * 1 + 0,
            lambda x, y: x * 0 + y * 1,
            lambda x, y: y * np.ones([2, 3], np.float32),
        ]
        for device in (cpu(0), tpu(1, 1)):
            for number, formula in enumerate(formulas):
                with self.subTest(device=device, formula=number):
                    same(form.run(device, formula, x, y), formula(x, y).astype(np.float32))

    def test_cast(self):
        x = np.float32([1.75, -2.5, 0, 300])
        for dtype in (np.int32, np.int64, np.float64, np.float16, np.bool_, tf.bfloat16.as_numpy_dtype):
            same(form.run(tpu(0, 1), lambda x: tf.cast(x + 0.25, dtype), x), (x + 0.25).astype(dtype))

    def test_nested_functions(self):
        double = tf.function(lambda x: x * 2, autograph=False)
        pair = tf.function(lambda x: (double(x) + 1, double(double(x))), autograph=False)
        first, second = form.run(cpu(1), pair, np.int64([1, 2**40]))
        same(first, np.int64([3, 2**41 + 1]))
        same(second, np.int64([4, 2**42]))

    def test_one_computation_on_two_workers(self):
        def body(x):
            with tf.device(tpu(1, 0)):
                there = x * 2 + ops.OutfeedDequeue(dtype=tf.float32, shape=[2, 3])
            return there - 1

        same(form.run(cpu(0), body, np.float32(5)), np.full([2, 3], 9 + next_step(1, 0), np.float32))

    def test_100_mb_both_ways(self):
        big = np.random.default_rng(0).integers(0, 2**31, 25_000_000, np.int32)
        same(form.run(cpu(1), lambda x: x - 1, big), big - 1)

    def test_an_op_that_is_lacking_is_named(self):
        with self.assertRaisesRegex(tf.errors.NotFoundError, r"BesselI0e.*tfwire schema ops"):
            form.run(cpu(0), tf.math.bessel_i0e, np.float32(1))
        same(form.run(cpu(0), lambda x: x + 1, np.float32(1)), np.float32(2))


class Test4Variables(unittest.TestCase):
    def test_counter(self):
        for device in (cpu(0), tpu(1, 1)):
            counter = form.variable(device, np.int64(5))
            for expected in (7, 9):
                same(form.run(device, lambda: tf.identity(counter.assign_add(2))), np.int64(expected))
            same(form.run(device, lambda: counter.assign_sub(4) + 0), np.int64(5))
            form.run(device, lambda x: counter.assign(x, read_value=False), np.int64(2**60))
            same(form.run(device, counter.read_value), np.int64(2**60))

    def test_filled_tensors(self):
        same(form.run(cpu(0), lambda x: tf.fill([2, 3], x) + tf.zeros([2, 3]), np.float32(2)), np.full([2, 3], 2, np.float32))

    def test_variables_of_two_workers_in_one_formula(self):
        weights, bias = form.variable(cpu(0), [1.0, 2.0]), form.variable(cpu(1), 0.5)
        same(form.run(cpu(0), lambda x: weights * x + bias.assign_add(1), np.float32(3)), np.float32([4.5, 7.5]))
        same(form.run(cpu(1), bias.read_value), np.float32(1.5))

    @unittest.skipUnless(form.eager, "a session's client has no variables of its own")
    def test_captures_from_the_client(self):
        scale, total = tf.constant(3.0), tf.Variable(1.0)
        same(form.run(cpu(1), lambda x: x * scale + total.assign_add(1), np.float32(2)), np.float32(8))
        same(total.numpy(), np.float32(2))


class Test5Heartbeat(unittest.TestCase):
    def test_1_ping(self):
        responses = [heartbeat(task) for task in (0, 1)]
        self.assertEqual([response.health_status for response in responses], [event_pb2.OK] * 2)
        self.assertNotEqual(responses[0].hostname, responses[1].hostname)

    def test_2_configure_then_find_a_lame_worker(self):
        heartbeat(1, shutdown_mode="WAIT_FOR_COORDINATOR", watchdog_config={"timeout_ms": 600_000})
        self.assertIn("WAIT_FOR_COORDINATOR", json.dumps(status(1)))
        subprocess.check_call(["tfwire", "sim", "inject", "preempt", "--worker", "1"])
        self.assertEqual([heartbeat(task).health_status for task in (0, 1)], [event_pb2.OK, event_pb2.RECEIVED_SHUTDOWN_SIGNAL])

    def test_3_shut_down(self):
        response = heartbeat(1, shutdown_mode="SHUTDOWN_AFTER_TIMEOUT", watchdog_config={"timeout_ms": 100}, exit_code={"exit_code": 42})
        self.assertEqual(response.health_status, event_pb2.SHUTTING_DOWN)
        deadline = time.monotonic() + 30
        while status(1).get("exitCode") != 42:
            self.assertLess(time.monotonic(), deadline)


unittest.main()
