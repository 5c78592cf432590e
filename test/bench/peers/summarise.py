"""The figures of a tfwire summary line, from numpy."""
import sys

import numpy as np

values = np.load(sys.argv[1], mmap_mode="r")
low, high = values.min(), values.max()
print(low, high, values.mean(), values.std(), np.histogram(values, 10, (low, high))[0], np.isfinite([low, high]).all())
