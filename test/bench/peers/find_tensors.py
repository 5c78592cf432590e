"""find_tensors.py series|weight|save PATH NAME"""
import io
import sys

import numpy as np
import tensorflow as tf

job, path, name = sys.argv[1:]
if job == "save":
    weights = [tf.random.normal([2000, 2000]) for _ in range(16)]
    names = [f"{name}{index}" for index in range(16)]
    tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=[""] * 16, tensors=weights)
    sys.exit()

if job == "weight":
    array = tf.train.load_variable(path, name)
else:
    events = tf.compat.v1.train.summary_iterator(path)
    array = np.float32([value.simple_value for event in events for value in event.summary.value if value.tag == name])
file = io.BytesIO()
np.save(file, array)
sys.stdout.buffer.write(file.getbuffer())
