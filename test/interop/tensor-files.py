"""`write DIR` has TensorFlow write files that hold tensors. `read PREFIX...` prints what it finds in checkpoints."""

import base64
import json
import os
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.default_rng(7)


def described(dtype, array):
    array = np.asarray(array, dtype=object if dtype == tf.string else None)
    parts = array.ravel() if dtype == tf.string else [array.tobytes()]
    return {"dtype": dtype.name, "shape": list(array.shape), "bytes": [base64.b64encode(p).decode() for p in parts]}


def checkpoint(prefix):
    reader = tf.train.load_checkpoint(prefix)
    dtypes = reader.get_variable_to_dtype_map()
    return {name: described(dtype, reader.get_tensor(name)) for name, dtype in dtypes.items() if dtype != tf.variant}


def write_checkpoints():
    dtypes = [tf.half, tf.bfloat16, tf.float32, tf.float64, tf.int8, tf.uint16, tf.int64, tf.complex64, tf.bool]
    root = tf.train.Checkpoint(
        numbers={d.name: tf.Variable(tf.cast(rng.normal(size=(3, 4)) * 20, d)) for d in dtypes},
        words=tf.Variable([[b"", b"\xff\x00"], [b"x" * 300, "é".encode()]]),
        empty=tf.Variable(tf.zeros([0, 2])),
        position=iter(tf.data.Dataset.range(5)),
    )
    tf.train.CheckpointManager(root, "objects", max_to_keep=2).save()

    with tf.Graph().as_default():
        for name, shape, axis in [("rows", (9000, 3), 0), ("columns", (2, 200, 3), 1)]:
            partitioner = v1.fixed_size_partitioner(3, axis)
            v1.get_variable(name, shape, partitioner=partitioner, initializer=v1.random_normal_initializer(seed=1))
        for index in range(2):
            with tf.device(f"/cpu:{index}"):
                v1.get_variable(f"layer{index}/kernel", initializer=rng.normal(size=(4, 2)))
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            os.mkdir("sharded")
            v1.train.Saver(sharded=True).save(session, "sharded/model", global_step=7)

    # Enough names for the index to take several blocks.
    names = [f"tower/{'deep/' * 20}{rng.bytes(40).hex()}" for _ in range(3000)]
    tf.raw_ops.SaveV2(prefix="many", tensor_names=names, shape_and_slices=[""] * 3000, tensors=list(range(3000)))
    return {prefix: checkpoint(prefix) for prefix in ["objects/ckpt-1", "sharded/model-7", "many"]}


def write_logs():
    losses = [float(np.float32(2 / (step + 1))) if step != 17 else float("nan") for step in range(20)]
    with tf.summary.create_file_writer("tf2/train").as_default() as writer:
        for step, loss in enumerate(losses):
            tf.summary.scalar("loss", loss, step=10 * step)
            tf.summary.scalar("accuracy", step / 20, step=10 * step)
        tf.summary.text("note", "hello", step=0)
        tf.summary.histogram("weights", rng.normal(size=500), step=0)
        writer.close()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        fed = v1.placeholder(tf.float32, [])
        scalar = v1.summary.scalar("loss", fed)
        sample = rng.normal(size=500).astype(np.float32)
        histogram = session.run(v1.summary.histogram("weights", sample))
        writer = v1.summary.FileWriter("tf1", graph)
        for step, loss in enumerate(losses):
            writer.add_summary(session.run(scalar, {fed: loss}), 10 * step)
        writer.add_summary(histogram, 0)
        writer.close()
    np.save("sample.npy", sample)
    with open("histogram.pb", "wb") as file:
        file.write(histogram)
    return described(tf.float32, np.float32(losses))


def write_models():
    kernel = rng.normal(size=(4, 3)).astype(np.float32)
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.matmul(v1.placeholder(tf.float32, [None, 4]), v1.get_variable("proj", initializer=kernel), name="out")
        session.run(v1.global_variables_initializer())
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["out"])
    tf.io.write_graph(frozen, ".", "frozen.pb", as_text=False)
    tf.io.write_graph(frozen, ".", "frozen.pbtxt")

    module = tf.Module()
    module.proj = tf.Variable(kernel)
    scale = lambda x: tf.matmul(x, module.proj) * tf.constant([1.5, 2.5, 3.5], name="scale")
    module.apply = tf.function(scale, input_signature=[tf.TensorSpec([None, 4])])
    tf.saved_model.save(module, "saved")
    np.savez("plain.npz", proj=kernel, step=7)
    np.savez_compressed("packed.npz", proj=kernel, step=7)
    np.save("narrow.npy", tf.cast(kernel, tf.bfloat16).numpy())
    return {"proj": described(tf.float32, kernel), "narrow": described(tf.bfloat16, tf.cast(kernel, tf.bfloat16))}


def write_examples():
    with tf.io.TFRecordWriter("examples.tfrecord", "GZIP") as writer:
        for index in range(4):
            example = tf.train.Example()
            example.features.feature["label"].int64_list.value.append(2**60 + index)
            example.features.feature["point"].float_list.value.extend([index, 0.5])
            example.features.feature["word"].bytes_list.value.append(b"w%d" % index)
            writer.write(example.SerializeToString())


if sys.argv[1] == "write":
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )
    os.chdir(sys.argv[2])
    write_examples()
    print(json.dumps({"checkpoints": write_checkpoints(), "losses": write_logs(), **write_models()}))
else:
    print(json.dumps([checkpoint(prefix) for prefix in sys.argv[2:]]))
