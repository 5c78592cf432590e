"""read_events.py FILE print|count"""
import sys

import tensorflow as tf

events = tf.compat.v1.train.summary_iterator(sys.argv[1])
if sys.argv[2] == "print":
    sys.stdout.writelines(str(event) for event in events)
else:
    print(sum(1 for _ in events))
