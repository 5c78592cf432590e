"""Runs random calls of the named ops on TensorFlow's CPU kernels, and writes each with its outcome as a line of JSON.

usage: run_cases.py OUTPUT SEED COUNT OP...
The first line has TensorFlow's definition of each op, and says which have a CPU kernel.
"""

import base64
import json
import os
import random
import sys
import warnings
from random import choice as pick

import numpy as np
import tensorflow as tf
from cases import MAKERS, Many, optimizer_step
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import kernels, op_def_library, op_def_registry

DTYPES = [
    tf.as_dtype(name)
    for name in """bfloat16 float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 complex64
    complex128 bool string""".split()
]
STRINGS = [b"", b"a", b"ab", b"abc", b"bc", b"s3://b", b"x/temp", "né".encode(), b'q"\n']
SHARE_OF_BAD_CALLS = 0.3
warnings.simplefilter("ignore")


def encoded(message):
    return base64.b64encode(message.SerializeToString()).decode()


def random_values(dtype, shape):
    if dtype == tf.string:
        return np.array(STRINGS, object)[np.random.randint(0, len(STRINGS), shape)]
    if dtype == tf.bool:
        return np.random.rand(*shape) < 0.5
    if dtype.is_integer:
        low, high = pick([(-5, 9), (1, 9), (1, 9), (dtype.min + 1, dtype.max)])
        return np.random.randint(max(low, dtype.min), high, shape, dtype.as_numpy_dtype)
    if dtype.is_complex:
        return np.random.randn(*shape) + 1j * np.random.randn(*shape)
    special = np.random.choice(pick([[0, 1, -1, 0.5, 2.5, 6]] * 4 + [[np.nan, np.inf, -np.inf, 0]]), shape)
    return np.where(np.random.rand(*shape) < 0.2, special, 2 * np.random.randn(*shape))


def to_array(given, dtype):
    if isinstance(given, tuple):
        given = random_values(dtype, given)
    elif dtype == tf.string and np.asarray(given).dtype.kind != "S" and np.asarray(given).dtype != object:
        given = random_values(dtype, np.shape(given))
    return np.array(given, object) if dtype == tf.string else np.asarray(given).astype(dtype.as_numpy_dtype)


def spoil(given):
    """The same input with another shape, or with one value changed."""
    if isinstance(given, Many):
        at = random.randrange(len(given))
        return Many([*given[:at], spoil(given[at]), *given[at + 1 :]])
    if isinstance(given, tuple):
        return pick([given[1:], (*given, 2), tuple(each + pick([0, 1]) for each in given)])
    values = np.array(given)
    if values.size == 0 or values.dtype.kind not in "if" or random.random() < 0.3:
        return np.stack([values] * 2) if values.ndim < 2 or len(values) == 0 else values[0]
    values.flat[random.randrange(values.size)] = pick([-7, -2, -1, 0, 1, 7])
    return values


def random_dtype(attr, is_bad):
    allowed = [each for each in DTYPES if each.as_datatype_enum in attr.allowed_values.list.type]
    choices = DTYPES if is_bad or not allowed else allowed
    return pick(choices + [tf.float32] * 3 * (tf.float32 in choices))


def random_attr(attr, is_bad):
    """None leaves the attr at its default."""
    if attr.type == "type":
        return random_dtype(attr, is_bad)
    if attr.name in ("seed", "seed2"):
        return random.randint(-(2**62), 2**62)
    if attr.allowed_values.list.s:
        return pick(attr.allowed_values.list.s)
    return {"bool": pick([True, False, None]), "float": pick([0.25, 2.0, None])}.get(attr.type)


def make_call(op_def):
    """The attrs, and for each input tensor its values and whether it is a variable's."""
    given = MAKERS[op_def.name]() if op_def.name in MAKERS else optimizer_step(op_def)
    fixed = given.pop() if given and isinstance(given[-1], dict) else {}
    flaw = pick(["input"] * 5 + ["dtype", "attr"]) if random.random() < SHARE_OF_BAD_CALLS else None
    if op_def.name.startswith("_Mkl"):  # Only an optimizer calls these, and their other dtypes need particular CPUs.
        flaw, fixed = None, {**fixed, "T": "float32"}
    if flaw == "input" and given:
        at = random.randrange(len(given))
        given[at] = spoil(given[at])
    attrs = {attr.name: random_attr(attr, flaw == "dtype") for attr in op_def.attr}
    for attr in op_def.attr:
        if attr.name in fixed:
            attrs[attr.name] = tf.as_dtype(fixed[attr.name]) if attr.type == "type" else fixed[attr.name]
        if flaw == "attr" and attr.name in ("axis", "batch_dims", "num", "num_split", "num_partitions"):
            attrs[attr.name] = random.randint(-4, 4)
    if op_def.name == "BatchMatMulV3":
        attrs["Ta"] = attrs["Tb"] = attrs["Tout"]
    if op_def.name == "Const":
        attrs["value"] = tf.make_tensor_proto(to_array((2, 3), attrs["dtype"]), attrs["dtype"])

    inputs = []
    for arg, each in zip(op_def.input_arg, given):
        is_variable = arg.is_ref or arg.type == tf.resource.as_datatype_enum
        parts = each if isinstance(each, Many) else [each]
        if arg.type_list_attr:
            dtypes = attrs[arg.type_list_attr] = [pick(DTYPES) for _ in parts]
        elif is_variable:
            dtypes = [attrs.get("T") or attrs.get("dtype") or tf.int64]
        else:
            dtypes = [attrs[arg.type_attr] if arg.type_attr else tf.as_dtype(arg.type)] * len(parts)
        if arg.number_attr:
            attrs[arg.number_attr] = len(parts)
        inputs += [(tf.constant(to_array(part, dtype), dtype), is_variable) for part, dtype in zip(parts, dtypes)]
    return {name: value for name, value in attrs.items() if value is not None}, inputs


def run_eagerly(op_def, attrs, inputs):
    tensors = [tf.Variable(tensor).handle if is_variable else tensor for tensor, is_variable in inputs]
    count = sum(
        max(attrs[arg.number_attr], 0) if arg.number_attr else len(attrs[arg.type_list_attr]) if arg.type_list_attr else 1
        for arg in op_def.output_arg
    )
    plain = lambda value: [*map(plain, value)] if isinstance(value, list) else getattr(value, "as_datatype_enum", value)
    flat = tuple(part for name, value in attrs.items() for part in (name, plain(value)))

    run = lambda: execute.execute(op_def.name.encode(), count, tensors, flat or None, context.context()) or []

    # A second run shows that a generator goes on from where the first left it.
    outputs = run() + run() if "seed" in attrs else run()
    read = lambda handle, tensor: tf.raw_ops.ReadVariableOp(resource=handle, dtype=tensor.dtype)
    return outputs + [read(handle, tensor) for handle, (tensor, is_variable) in zip(tensors, inputs) if is_variable]


def run_in_session(op_def, attr_values, inputs):
    """For the ops that eager execution lacks: Const, those on references, and those whose kernel has a label."""
    graph, variables = tf.compat.v1.GraphDef(), []
    for at, (tensor, is_variable) in enumerate(inputs):
        typed = tf.compat.v1.AttrValue(type=tensor.dtype.as_datatype_enum)
        value = tf.compat.v1.AttrValue(tensor=to_proto(tensor))
        graph.node.add(name=f"value{at}", op="Const", attr={"dtype": typed, "value": value})
        if is_variable:
            shape = tf.compat.v1.AttrValue(shape=tensor.shape.as_proto())
            graph.node.add(name=f"in{at}", op="VariableV2", attr={"dtype": typed, "shape": shape})
            graph.node.add(name=f"init{at}", op="Assign", input=[f"in{at}", f"value{at}"], attr={"T": typed})
            variables.append(at)
    names = [f"in{at}" if at in variables else f"value{at}" for at in range(len(inputs))]
    node = graph.node.add(name="op", op=op_def.name, input=names, attr=attr_values)
    node.attr["_kernel"].s = cpu_kernels(op_def.name)[0].label.encode()
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        session.run([f"init{at}" for at in variables])
        results = session.run([f"op:{at}" for at in range(len(op_def.output_arg))])
        outputs = ([] if op_def.output_arg[0].is_ref else results) + session.run([f"in{at}:0" for at in variables])
    return [tf.constant(each) for each in outputs]


def to_proto(tensor):
    return tf.make_tensor_proto(tensor.numpy(), tensor.dtype, tensor.shape)


def run_case(op_def):
    attrs, inputs = make_call(op_def)
    kinds = {attr.name: attr.type for attr in op_def.attr}
    attr_values = {name: op_def_library.value_to_attr_value(value, kinds[name], name) for name, value in attrs.items()}
    case = {
        "op": op_def.name,
        "attrs": {name: encoded(value) for name, value in attr_values.items()},
        "inputs": [{"tensor": encoded(to_proto(tensor)), "isVariable": is_variable} for tensor, is_variable in inputs],
    }
    try:
        in_session = op_def.name == "Const" or op_def.name.startswith("_Mkl") or any(arg.is_ref for arg in op_def.input_arg)
        outputs = run_in_session(op_def, attr_values, inputs) if in_session else run_eagerly(op_def, attrs, inputs)
        return {**case, "code": 0, "outputs": [encoded(to_proto(each)) for each in outputs]}
    except tf.errors.OpError as error:
        return {**case, "code": error.error_code, "message": error.message[:2000]}
    except ValueError as error:  # How Python reports a graph that shape inference refuses.
        return {**case, "code": tf.errors.INVALID_ARGUMENT, "message": str(error)[:2000]}


def cpu_kernels(name):
    return [kernel for kernel in kernels.get_registered_kernels_for_op(name).kernel if kernel.device_type == "CPU"]


def main(path, seed, count, *names):
    op_defs = {name: op_def_registry.get(name) for name in names}
    registry = {name: {"definition": encoded(each), "hasCpuKernel": bool(cpu_kernels(name))} for name, each in op_defs.items() if each}
    work = [(name, n) for name in registry if name in MAKERS or "Apply" in name for n in range(int(count))]
    with open(path, "w+", buffering=1) as output:
        print(json.dumps(registry), file=output)
        # Some bad calls abort TensorFlow. A child runs the cases, and the next child starts after the fatal one.
        done = 0
        while done < len(work):
            if os.fork() == 0:
                for name, n in work[done:]:
                    random.seed(f"{seed} {name} {n}")
                    np.random.seed(random.getrandbits(32))
                    print(json.dumps(run_case(op_defs[name])), file=output)
                os._exit(0)
            _, status = os.wait()
            if not os.WIFSIGNALED(status):
                sys.exit(os.WEXITSTATUS(status))
            output.seek(0)
            done = len(output.readlines())
            print(json.dumps({"op": work[done - 1][0], "aborted": True}), file=output)


main(*sys.argv[1:])
