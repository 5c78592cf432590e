"""The ways in which a TensorFlow program reaches a worker, behind one interface.

`form.run(device, body, *arrays)` places `body` on `device`, passes it the arrays as tensors, and gives its results
as numpy values.
"""

import os

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from server import free_address

WORKERS = os.environ["TFWIRE_TARGET"].split(",")


def to_numpy(results):
    return tf.nest.map_structure(lambda each: each.numpy() if tf.is_tensor(each) else None, results)


class OpByOp:
    eager = True

    def __init__(self):
        tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": WORKERS}))

    def tpus(self):
        return [device.name for device in tf.config.list_logical_devices("TPU")]

    def run(self, device, body, *arrays):
        tensors = [tf.constant(array) for array in arrays]
        return to_numpy(self.call(device, body, tensors))

    def call(self, device, body, tensors):
        with tf.device(device):
            return body(*tensors)

    def variable(self, device, value):
        with tf.device(device):
            return tf.Variable(value)


class OpByOpAsync(OpByOp):
    def __init__(self):
        tf.config.experimental.set_synchronous_execution(False)
        super().__init__()

    def call(self, device, body, tensors):
        try:
            results = super().call(device, body, tensors)
            context.async_wait()
            return results
        except tf.errors.OpError:
            tf.experimental.async_clear_error()
            raise


def function_of(body):
    """A tf.function cannot return an op, and runs one that has side effects anyway."""

    def without_op(*args):
        results = body(*args)
        return None if isinstance(results, tf.Operation) else results

    return tf.function(without_op, autograph=False)


class Function(OpByOp):
    def call(self, device, body, tensors):
        with tf.device(device):
            return function_of(body)(*tensors)


class ComponentFunction(OpByOp):
    def call(self, device, body, tensors):
        return function_of(lambda *args: OpByOp.call(self, device, body, args))(*tensors)


class Session:
    """The first worker is the master."""

    eager = False

    def __init__(self, target=f"grpc://{WORKERS[0]}", config=None):
        tf.compat.v1.disable_eager_execution()
        self.session = tf.compat.v1.Session(target, config=config)

    def tpus(self):
        return [device.name for device in self.session.list_devices() if device.device_type == "TPU"]

    def run(self, device, body, *arrays):
        arrays = [np.asarray(array) for array in arrays]
        feeds = {tf.compat.v1.placeholder(tf.as_dtype(array.dtype), array.shape): array for array in arrays}
        with tf.device(device):
            results = body(*feeds)
        return self.session.run(results, feeds)

    def variable(self, device, value):
        with tf.device(device):
            variable = tf.compat.v1.Variable(value, use_resource=True)
        self.session.run(variable.initializer)
        return variable


def config_with(cluster):
    return tf.compat.v1.ConfigProto(cluster_def=tf.train.ClusterSpec(cluster).as_cluster_def())


class SessionWithCluster(Session):
    def __init__(self):
        super().__init__(config=config_with({"worker": WORKERS}))


class RealMaster(Session):
    def __init__(self):
        address = free_address()
        self.server = tf.distribute.Server({"unassigned": [address]}, job_name="unassigned", task_index=0)
        config = config_with({"coordinator": [address], "worker": WORKERS})
        # A CPU build's placer keeps arithmetic off a TPU, for which it has no kernel.
        config.allow_soft_placement = True
        super().__init__(f"grpc://{address}", config)


FORMS = {form.__name__: form for form in (OpByOp, OpByOpAsync, Function, ComponentFunction, Session, SessionWithCluster, RealMaster)}
