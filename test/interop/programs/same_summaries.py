"""Checks that two directories of event files hold the same scalars in the same order."""

import glob
import sys

import numpy as np
import tensorflow as tf


def scalars(directory):
    events = (event for path in sorted(glob.glob(f"{directory}/*")) for event in tf.compat.v1.train.summary_iterator(path))
    return [tf.make_ndarray(value.tensor) for event in events for value in event.summary.value]


ours, theirs = map(scalars, sys.argv[1:])
np.testing.assert_allclose(ours, theirs, atol=1e-3)
print(len(ours), "summaries agree")
