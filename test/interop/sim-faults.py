"""Reads each worker of sim-faults.test.ts until its fault shows, and prints what it saw as JSON."""

import itertools
import json

import tensorflow as tf
from tensorflow.core.util import event_pb2

CLUSTER = tf.distribute.cluster_resolver.TFConfigClusterResolver()


def host(task):
    return tf.device(f"/job:worker/task:{task}/device:CPU:0")


def dequeue(core):
    return tf.raw_ops.OutfeedDequeue(dtype=tf.int32, shape=[], device_ordinal=core)


def heartbeat(**request):
    reply = tf.raw_ops.WorkerHeartbeat(request=event_pb2.WorkerHeartbeatRequest(**request).SerializeToString())
    return event_pb2.WorkerHealth.Name(event_pb2.WorkerHeartbeatResponse.FromString(reply.numpy()).health_status)


def until_failure(read):
    """Takes from the two cores in turn."""
    values = []
    try:
        for core in itertools.cycle([0, 1]):
            values.append(int(read(core)))
    except tf.errors.OpError:
        return values


seen = {}
with tf.Graph().as_default(), host(0):
    dequeues = [dequeue(0), dequeue(1)]
    # Without a timeout, a session keeps retrying a master that has gone.
    config = tf.compat.v1.ConfigProto(operation_timeout_in_ms=3000)
    session = tf.compat.v1.Session(CLUSTER.master("worker", 0), config=config)
    seen["session"] = until_failure(lambda core: session.run(dequeues[core]))

tf.config.experimental_connect_to_host(CLUSTER.cluster_spec().job_tasks("worker")[1:])
with host(0):
    seen["preempted"] = [[int(dequeue(1)), heartbeat()] for _ in range(4)]
    seen["shutdown"] = heartbeat(shutdown_mode="SHUTDOWN_AFTER_TIMEOUT", exit_code={"exit_code": 42})
with host(1):
    seen["eager"] = until_failure(dequeue)
with host(2):
    seen["failed"] = [until_failure(dequeue), int(dequeue(0)), int(dequeue(1))]
with host(3):
    seen["no grace"] = until_failure(lambda core: dequeue(0))
print(json.dumps(seen))
