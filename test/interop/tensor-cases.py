"""Reads base64 TensorProtos, one a line, and says as JSON what TensorFlow's C++ makes of each."""

import base64
import json
import sys

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import tensor_pb2


def encoded(data):
    return base64.b64encode(data).decode()


def reading(message):
    dtype = tensor_pb2.TensorProto.FromString(message).dtype
    try:
        tensor = tf.raw_ops.ParseTensor(serialized=message, out_type=dtype if 0 < dtype <= 30 else tf.float32)
    except tf.errors.InvalidArgumentError:
        return None
    found = {"dtype": tensor.dtype.name, "shape": tensor.shape.as_list()}
    if tensor.dtype in (tf.resource, tf.variant):
        if tensor.shape.num_elements() == 0:
            return {**found, "content": ""}
        written = tensor_pb2.TensorProto.FromString(tf.io.serialize_tensor(tensor).numpy())
        return {**found, "content": encoded(written.tensor_content)}
    if tensor.dtype == tf.string:
        return {**found, "strings": [encoded(each) for each in tf.reshape(tensor, [-1]).numpy()]}
    values = np.asarray(tensor.numpy()).ravel()
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    exact = values.tolist() if values.dtype.kind in "iu" else values.astype(np.float64).tolist()
    return {**found, "values": [json.dumps(each) for each in exact]}


with np.errstate(all="ignore"):
    for line in sys.stdin:
        print(json.dumps({"reading": reading(base64.b64decode(line))}))
