"""filter_events.py FILE: the step and value of each loss, as CSV."""
import sys

import tensorflow as tf

for event in tf.compat.v1.train.summary_iterator(sys.argv[1]):
    for value in event.summary.value:
        if value.tag == "loss":
            sys.stdout.write(f"{event.step},{value.simple_value}\r\n")
