"""Reads rules as JSON, and prints the ops for which TensorFlow's registry gives an output another dtype."""

import json
import sys

from tensorflow.core.framework import types_pb2
from tensorflow.python.framework import op_def_registry

wrong = []
for rule, names in json.load(sys.stdin).items():
    for name in names.split():
        outputs = op_def_registry.get(name).output_arg
        if {each.type_attr or each.type_list_attr or types_pb2.DataType.Name(each.type) for each in outputs} != {rule}:
            wrong.append(name)
print(json.dumps(wrong))
