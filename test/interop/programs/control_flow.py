"""Loops, branches and datasets give on simulated workers what they give in this process, however they get there."""

import contextlib
import os
import unittest

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
WORKERS = os.environ["TFWIRE_TARGET"].split(",")


def on_worker(task):
    return tf.device(f"/job:worker/task:{task}/device:CPU:0")


def anywhere(_):
    return contextlib.nullcontext()


# Each computation takes a number that no optimizer can fold, and `on`, which gives the scope of one of two workers.


def nested_loops(n, on):
    def outer(i, total):
        with on(1):
            _, total = tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, t + tf.cast(i * j, tf.float32)), [0, total])
        return i + 1, total * 0.5

    with on(0):
        return tf.while_loop(lambda i, _: i < n, outer, [0, 1.0])


def branches_in_a_loop(n, on):
    def halve(x):
        with on(1):
            return x // 2

    def body(steps, x):
        return steps + 1, tf.cond(tf.equal(x % 2, 0), lambda: halve(x), lambda: 3 * x + 1)

    with on(0):
        return tf.while_loop(lambda _, x: x > 1, body, [0, n])


def loop_in_a_branch_not_taken(n, on):
    def count():
        with on(1):
            return tf.while_loop(lambda i, _: i < n, lambda i, x: (i + 1, x * 2), [0, n])[1]

    with on(0):
        return [tf.cond(n > limit, count, lambda: -n) for limit in (0, 100)]


def loop_of_no_iterations(n, on):
    with on(1):
        return tf.while_loop(lambda i, _: i < 0, lambda i, x: (i + 1, x + 1), [n, n])


def switch_case(n, on):
    with on(1):
        return [tf.switch_case(index, [lambda: n + 1, lambda: n * 2, lambda: n * n]) for index in (n - 6, n)]


def calls_and_branches_with_effects(n, on):
    def checked(x):
        with tf.control_dependencies([tf.debugging.Assert(x > 0, [x])]):
            return x + 1

    with on(1):
        doubled = tf.function(checked, autograph=False)(tf.function(lambda x: 2 * x, autograph=False)(n))
        return tf.cond(n > 0, lambda: checked(doubled), lambda: n), tf.switch_case(n - 6, [lambda: n, lambda: checked(n)])


def tensor_array(n, on):
    with on(1):
        squares = tf.TensorArray(tf.int32, size=0, dynamic_size=True, clear_after_read=False)
        _, squares = tf.while_loop(lambda i, _: i < n, lambda i, a: (i + 1, a.write(2 * i, [i, i * i])), [0, squares])
        return squares.stack(), squares.size(), squares.read(4)


def gradient_of_a_loop(n, on):
    with on(1):
        x = tf.cast(n, tf.float32) / 6
        step = lambda i, y: (i + 1, tf.cond(i < 2, lambda: y * x, lambda: tf.tanh(y) * x))
        return tf.gradients(tf.while_loop(lambda i, _: i < 4, step, [0, x])[1], x)


def gradient_through_tensor_arrays(n, on):
    with on(1):
        x = tf.cast(tf.range(4) + n, tf.float32) / 9
        scattered = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter([3, 1, 0, 2], x)
        parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x * x, [1, 3])
        y = tf.scan(lambda a, b: a * b + x[0], tf.map_fn(tf.sin, x)) * parts.concat() + scattered.gather([1, 1, 2, 0])
        return y, tf.gradients(y, x)


def datasets(n, on):
    with on(1):
        count = tf.cast(n, tf.int64)
        names = tf.data.Dataset.from_tensor_slices(([[1, 2], [3, 4], [5, 6]], ["a", "", "ccc"]))
        numbers = tf.data.Dataset.range(40, 0, -3).map(lambda x: x * count, num_parallel_calls=2)
        numbers = numbers.filter(lambda x: x % 4 > 0)
        joined = tf.data.Dataset.zip((names.repeat(), numbers.skip(1).shard(2, 1).repeat(2))).batch(3).prefetch(1).take(9)
        fold = lambda total, row: 2 * total + tf.reduce_sum(row[1]) + tf.cast(tf.reduce_sum(row[0][0]), tf.int64)
        shuffled = tf.data.Dataset.range(count).shuffle(4).repeat(2).reduce(count, lambda total, x: total + x)
        return joined.reduce(count, fold), shuffled


COMPUTATIONS = [nested_loops, branches_in_a_loop, loop_in_a_branch_not_taken, loop_of_no_iterations, switch_case]
COMPUTATIONS += [calls_and_branches_with_effects, tensor_array, gradient_of_a_loop, gradient_through_tensor_arrays, datasets]


def assert_same(got, expected):
    for ours, theirs in zip(tf.nest.flatten(got), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


class Functions(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": WORKERS}), make_master_device_default=False)

    def compare(self, scope):
        for computation in COMPUTATIONS:
            with self.subTest(computation.__name__):
                with tf.device("/job:localhost"):
                    n = tf.constant(7)
                    expected = tf.function(lambda n: computation(n, anywhere), autograph=False)(n)
                with scope():
                    assert_same(tf.function(lambda n: computation(n, on_worker), autograph=False)(n), expected)

    def test_sent_whole(self):
        self.compare(lambda: on_worker(0))

    def test_split_up_by_the_client(self):
        self.compare(lambda: tf.device("/job:localhost"))

    def test_loop_between_the_client_and_a_worker(self):
        @tf.function
        def collatz(n):
            return branches_in_a_loop(n, lambda task: on_worker(1) if task else tf.device("/job:localhost"))

        with tf.device("/job:localhost"):
            assert_same(collatz(tf.constant(27)), [111, 1])

    def test_int32_from_a_core_to_the_client(self):
        @tf.function
        def square(n):
            with tf.device("/job:worker/task:1/device:TPU:0"):
                squared = tf.identity(n * n)
            return squared + 1

        with tf.device("/job:localhost"):
            assert_same(square(tf.constant(7)), 50)

    def test_iterators(self):
        @tf.function
        def add_up(iterator):
            total = tf.constant(0, tf.int64)
            for x in iterator:
                total += x
            return total

        with on_worker(1):
            iterator = iter(tf.data.Dataset.range(10).map(lambda x: x * x))
            self.assertEqual([int(next(iterator)) for _ in range(3)], [0, 1, 4])
            self.assertEqual(int(add_up(iterator)), 280)
            self.assertFalse(iterator.get_next_as_optional().has_value())

    def test_loop_of_two_million_nodes(self):
        with on_worker(0):
            count = tf.function(lambda n: tf.while_loop(lambda i: i < n, lambda i: [i + 1], [0])[0])
            self.assertEqual(int(count(tf.constant(200_000))), 200_000)


class Sessions(unittest.TestCase):
    def setUp(self):
        self.enterContext(tf.Graph().as_default())

    def compare(self, computations):
        n = v1.placeholder(tf.int32, [])
        for computation in computations:
            with self.subTest(computation.__name__), v1.Session("grpc://" + WORKERS[0]) as remote:
                got = remote.run(computation(n, on_worker), {n: 7})
                with tf.Graph().as_default(), v1.Session() as local:
                    assert_same(got, local.run(computation(tf.constant(7), anywhere)))

    def test_functional_control_flow(self):
        self.compare(COMPUTATIONS)

    def test_frames_and_dead_tensors(self):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)
        self.compare(COMPUTATIONS)

    def test_iterators(self):
        with on_worker(1):
            data = v1.data.Dataset.range(5).map(lambda x: x + 10).batch(2)
            one_shot, again = v1.data.make_one_shot_iterator(data), v1.data.make_initializable_iterator(data)
            first, second = one_shot.get_next(), again.get_next()
        with v1.Session("grpc://" + WORKERS[0]) as session:
            self.assertEqual([list(session.run(first)) for _ in range(3)], [[10, 11], [12, 13], [14]])
            self.assertRaises(tf.errors.OutOfRangeError, session.run, first)
            self.assertRaises(tf.errors.FailedPreconditionError, session.run, second)
            for _ in range(2):
                session.run(again.initializer)
                self.assertEqual(list(session.run(second)), [10, 11])

    def test_reference_variables(self):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)

        def run(target, on):
            with tf.Graph().as_default(), v1.Session(target) as session:
                with on(1):
                    counter = v1.Variable(2, use_resource=False, name="counter")
                twice = v1.Variable(2 * tf.cond(v1.is_variable_initialized(counter), counter.read_value, lambda: 3), use_resource=False)
                self.assertRaisesRegex(tf.errors.FailedPreconditionError, "uninitialized value counter", session.run, counter)

                def bump(i):
                    with tf.control_dependencies([v1.assign_add(counter, i)]):
                        return [i + 1]

                session.run(twice.initializer)
                session.run(counter.initializer)
                with tf.control_dependencies(tf.while_loop(lambda i: i < 5, bump, [0], parallel_iterations=1)):
                    after = counter.read_value()
                return session.run([after, twice]), session.run(counter)

        assert_same(run("grpc://" + WORKERS[0], on_worker), run("", anywhere))


unittest.main()
