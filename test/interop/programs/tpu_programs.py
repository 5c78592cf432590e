"""What programs do with TPUs, on two workers of two cores. The argument before the test's name is the storage directory."""

import os
import subprocess
import sys
import threading
import time
import unittest

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.tpu import tpu
from tensorflow.python.tpu.ops import tpu_ops

v1 = tf.compat.v1
WORKERS = os.environ["TFWIRE_TARGET"].split(",")
MASTER = "grpc://" + WORKERS[0]
STORAGE = sys.argv.pop(1)


def on_worker(task, device="CPU:0"):
    return tf.device(f"/job:worker/task:{task}/device:{device}")


def tfwire(*args):
    subprocess.run([os.environ["NODE"], os.environ["TFWIRE"], *args], check=True, capture_output=True)


class Eager(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": WORKERS}))

    def test_function_that_loops_over_dequeues(self):
        @tf.function
        def mean_of_norms(steps):
            total = 0.0
            for _ in tf.range(steps):
                item = tf.raw_ops.OutfeedDequeue(dtype=tf.float32, shape=[2], device_ordinal=1)
                if item[0] > 0:
                    total += tf.sqrt(tf.reduce_sum(tf.square(item)))
            return total / tf.cast(steps, tf.float32)

        with on_worker(1, "TPU:1"):
            for item in ([3.0, 4.0], [-1.0, 9.0], [5.0, 12.0]):
                tf.raw_ops.OutfeedEnqueue(input=item)
        with on_worker(1):
            self.assertEqual(float(mean_of_norms(tf.constant(3))), 6.0)

    def test_checkpoint_of_remote_variables(self):
        variables = []
        for task, value in enumerate(([[1.0, 2.0]], np.int64(7))):
            with on_worker(task):
                variables.append(tf.Variable(value))
        checkpoint = tf.train.Checkpoint(variables=variables)
        path = checkpoint.save(os.path.join(STORAGE, "remote"))
        for variable in variables:
            variable.assign(tf.zeros_like(variable))
        checkpoint.restore(path).assert_consumed()
        self.assertEqual([variable.numpy().tolist() for variable in variables], [[[1.0, 2.0]], 7])
        self.assertEqual(tf.train.load_variable(path, "variables/1/.ATTRIBUTES/VARIABLE_VALUE"), 7)

    def test_replicated_function(self):
        with on_worker(0, "TPU_SYSTEM:0"):
            topology = tf.function(lambda: v1.tpu.initialize_system(job="worker/replica:0/task:0"))()
        self.assertEqual(tf.tpu.experimental.Topology(topology.numpy()).num_tasks, 2)
        with on_worker(1):
            total = tf.Variable(0.0)

        def step(x):
            total.assign_add(x + v1.tpu.cross_replica_sum(x))
            return total.read_value()

        @tf.function
        def on_every_core():
            return v1.tpu.replicate(step, [[1.0], [2.0], [3.0], [4.0]])

        with on_worker(0):
            results = on_every_core()
        self.assertEqual([float(each) for [each] in results], [11, 12, 13, 14])
        self.assertEqual(float(total), 11)

        @tf.function
        def shut_down():
            v1.tpu.shutdown_system(job="worker/replica:0/task:0")

        with on_worker(0, "TPU_SYSTEM:0"):
            shut_down()
        with on_worker(0):
            self.assertRaises(tf.errors.FailedPreconditionError, lambda: float(on_every_core()[0][0]))


class ParameterServer(unittest.TestCase):
    def test_coordinator_learns_of_its_death(self):
        cluster = tf.train.ClusterSpec({"worker": WORKERS[:1], "ps": WORKERS[1:]})
        resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(cluster, rpc_layer="grpc")
        os.environ["GRPC_FAIL_FAST"] = "use_caller"
        strategy = tf.distribute.experimental.ParameterServerStrategy(resolver)
        coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
        with strategy.scope():
            count = tf.Variable(0.0)
        step = tf.function(lambda: count.assign_add(1.0))
        self.assertEqual(coordinator.schedule(step).fetch(), 1)
        tfwire("sim", "inject", "crash", "--worker", "1")
        with self.assertRaisesRegex(tf.errors.UnavailableError, "from remote target /job:ps"):
            coordinator.schedule(step)
            coordinator.join()


class InGraph(unittest.TestCase):
    def setUp(self):
        self.enterContext(tf.Graph().as_default())


class Replication(InGraph):
    def setUp(self):
        super().setUp()
        self.session = self.enterContext(v1.Session(MASTER))
        self.topology = tf.tpu.experimental.Topology(self.session.run(v1.tpu.initialize_system()))

    def test_topology_and_device_assignment(self):
        topology = self.topology
        self.assertEqual((topology.num_tasks, topology.num_tpus_per_task, len(topology.missing_devices)), (2, 2, 0))
        cores = topology.device_coordinates
        assignment = tf.tpu.experimental.DeviceAssignment(topology, [[cores[1][1]], [cores[0][1]]])
        self.session.run(v1.tpu.replicate(tpu_ops.outfeed_enqueue, [[10], [20]], device_assignment=assignment))
        for replica, expected in enumerate([10, 20]):
            with tf.device(assignment.host_device(replica)):
                self.assertEqual(self.session.run(tpu_ops.outfeed_dequeue(tf.int32, [], assignment.tpu_ordinal(replica))), expected)

    def test_sums_in_groups(self):
        sums = v1.tpu.replicate(lambda x: v1.tpu.cross_replica_sum(x, [[0, 3], [2, 1]]), [[1], [2], [4], [8]])
        self.assertEqual(self.session.run(sums), [[9], [6], [6], [9]])

    def test_replica_ids(self):
        self.assertEqual(self.session.run(v1.tpu.replicate(gen_xla_ops.xla_replica_id, [[]] * 3)), [[0], [1], [2]])

    def test_outside_compilation(self):
        digits = lambda x: tf.strings.length(tf.strings.as_string(x))
        results = v1.tpu.replicate(lambda x: v1.tpu.outside_compilation(digits, x * 10) + x, [[1], [20]])
        self.assertEqual(self.session.run(results), [[3], [23]])

    def test_loop_between_infeed_and_outfeed(self):
        for functional in (False, True):
            (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()

            def body(i):
                with tf.control_dependencies([tpu_ops.outfeed_enqueue(v1.tpu.cross_replica_sum(tpu_ops.infeed_dequeue(tf.int32, [])))]):
                    return [i + 1]

            loop = v1.tpu.replicate(lambda: tf.while_loop(lambda i: i < 3, body, [0]), [[]] * 4)
            value = v1.placeholder(tf.int32, [])
            feeds, reads = [], []
            for replica in range(4):
                with on_worker(replica // 2):
                    feeds.append(tpu_ops.infeed_enqueue(value * replica, [], device_ordinal=replica % 2))
                    reads.append(tpu_ops.outfeed_dequeue(tf.int32, [], replica % 2))
            running = threading.Thread(target=self.session.run, args=[loop])
            running.start()
            for step in range(1, 4):
                self.assertEqual(self.session.run([feeds, reads], {value: step})[1], [6 * step] * 4)
            running.join()

    def test_refusals(self):
        image = tf.ones([1, 2, 2, 1])
        convolve = lambda: tf.nn.max_pool2d(tf.nn.conv2d(image, tf.ones([1, 1, 1, 1]), 1, "SAME"), 1, 1, "SAME")
        compiled, results = tpu.split_compile_and_replicate(convolve)
        for fetch in (compiled, results):
            self.assertRaisesRegex(tf.errors.NotFoundError, "'MaxPool', 'Conv2D'|'Conv2D', 'MaxPool'", self.session.run, fetch)
        compiled, results = tpu.split_compile_and_replicate(lambda: tf.constant(1))
        self.assertEqual(self.session.run(compiled), b"")
        self.assertRaisesRegex(tf.errors.InvalidArgumentError, "4 cores", self.session.run, v1.tpu.replicate(tf.identity, [[1]] * 5))
        self.session.run(v1.tpu.shutdown_system())
        self.assertRaisesRegex(tf.errors.FailedPreconditionError, "not been initialized", self.session.run, results)


class Monitored(InGraph):
    def train(self, master, directory, last_step):
        with tf.Graph().as_default():
            with v1.device(v1.train.replica_device_setter(1, "/job:worker/task:1", "/job:worker/task:0") if master else None):
                weights = v1.get_variable("weights", initializer=[1.0, -1.0], use_resource=False)
                with v1.variable_scope("", use_resource=False):
                    step = v1.train.get_or_create_global_step()
                loss = tf.reduce_mean(tf.square(weights - [3.0, 2.0]))
                update = v1.train.AdamOptimizer(0.1).minimize(loss, step)
            v1.summary.scalar("loss", loss)
            hooks = [v1.train.StopAtStepHook(last_step=last_step)]
            with v1.train.MonitoredTrainingSession(master, checkpoint_dir=directory, hooks=hooks) as session:
                while not session.should_stop():
                    session.run(update)
        return tf.train.load_variable(directory, "weights")

    def test_training_that_stops_and_resumes(self):
        self.train(MASTER, os.path.join(STORAGE, "remote"), 5)
        v1.Session.reset(MASTER)
        resumed = self.train(MASTER, os.path.join(STORAGE, "remote"), 12)
        np.testing.assert_allclose(resumed, self.train("", os.path.join(STORAGE, "local"), 12), rtol=1e-5)

    def test_closing_cancels_a_blocked_step(self):
        blocked = tpu_ops.outfeed_dequeue(tf.int32, [], 0)
        session = v1.Session(MASTER)
        threading.Timer(1, session.close).start()
        self.assertRaises(tf.errors.CancelledError, session.run, blocked)


class Faults(InGraph):
    """Needs TensorFlow 2.15, the last with session_support."""

    def tearDown(self):
        tfwire("sim", "reset")

    def test_faults_on_an_op_reach_session_support(self):
        from tensorflow.python.tpu import session_support

        with v1.Session(MASTER) as session:
            manager = session_support.WorkerHeartbeatManager.from_devices(session, session_support.all_worker_devices(session))
            self.assertEqual(manager.num_workers(), 2)
            for worker in ("0", "1"):
                tfwire("sim", "inject", "fail", "--op", "WorkerHeartbeat", "--worker", worker, "--status", "ABORTED", "--times", "1")
                self.assertRaises(tf.errors.AbortedError, manager.ping)
                self.assertIsNone(manager.lame_workers())

    def test_master_waits_for_a_worker_that_is_down(self):
        tfwire("sim", "inject", "crash", "--worker", "1")
        impatient = v1.ConfigProto(operation_timeout_in_ms=500)
        self.assertRaises(tf.errors.DeadlineExceededError, lambda: v1.Session(MASTER, config=impatient).list_devices())
        with on_worker(1):
            heartbeat = tpu_ops.worker_heartbeat(b"")
        threading.Timer(1, tfwire, ["sim", "inject", "restart", "--worker", "1"]).start()
        with v1.Session(MASTER) as session:
            self.assertIsInstance(session.run(heartbeat), bytes)

    def test_watchdog_outlives_a_worker(self):
        from tensorflow.python.tpu import session_support

        watchdog = session_support.WatchdogManager(v1.Session(MASTER), ping_interval=0.1)
        with watchdog:
            tfwire("sim", "inject", "crash", "--worker", "1")
            time.sleep(1)
            tfwire("sim", "inject", "restart", "--worker", "1")
            time.sleep(1)
            self.assertTrue(watchdog.is_alive())

    def test_dead_worker_fails_an_endless_computation(self):
        variable = tf.Variable(0)

        def spin():
            return tf.while_loop(lambda _: True, lambda _: [variable.assign_add(1)], [0])

        with v1.Session(MASTER) as session:
            session.run([variable.initializer, v1.tpu.initialize_system()])
            threading.Timer(1, tfwire, ["sim", "inject", "crash", "--worker", "1"]).start()
            origin = "GRPC error information from remote target /job:worker/replica:0/task:1"
            self.assertRaisesRegex(tf.errors.UnavailableError, origin, session.run, v1.tpu.replicate(spin, [[]] * 4))
            self.assertEqual(session.run(variable), 0)


class Watchdog(InGraph):
    """Needs TensorFlow 2.15, and the scenario flaky-rpc."""

    def test_pings_meet_the_faults_and_then_succeed(self):
        from tensorflow.python.tpu import session_support

        failures = 0
        with v1.Session(MASTER) as session:
            manager = session_support.WorkerHeartbeatManager.from_devices(session, session_support.all_worker_devices(session))
            for _ in range(3):
                try:
                    manager.ping()
                except tf.errors.UnavailableError:
                    failures += 1
        # The client itself retries the two that fail on its master.
        self.assertEqual(failures, 2)


unittest.main()
