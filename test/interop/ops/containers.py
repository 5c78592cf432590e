"""Random datasets, and random edits of lists, give on a simulated worker what they give on this process's CPU.

usage: tfwire sim run -- python containers.py SEED
"""

import os
import random
import sys

import numpy as np
import tensorflow as tf

raw, Dataset, between = tf.raw_ops, tf.data.Dataset, random.randint
LOCAL, WORKER = "/job:localhost/device:CPU:0", "/job:worker/task:0/device:CPU:0"
plain = tf.autograph.experimental.do_not_convert


def in_some_order(shuffled):
    """The order of a shuffle is the simulator's own."""
    return shuffled.batch(1000).map(plain(lambda batch: tf.sort(batch))).unbatch()


def v1_op(op, data, **inputs):
    """For the ops that the library uses only in a v1 graph."""
    return tf.data.experimental.from_variant(op(input_dataset=data._variant_tensor, **inputs, **data._flat_structure), data.element_spec)


def total(batches):
    return batches.map(plain(lambda batch: tf.reduce_sum(batch * tf.range(1, 1 + tf.size(batch, tf.int64)))))


def upto(x):
    return Dataset.range(x, x + x % 4)


def with_default_options(data):
    data.options()
    return data.with_options(tf.data.Options())


SOURCES = [
    lambda: Dataset.range(between(-3, 3), between(-5, 15), random.choice([1, 1, 1, 2, 3, -1])),
    lambda: Dataset.from_tensor_slices(np.arange(between(0, 12)) ** 2),
    lambda: Dataset.from_tensors(np.int64(7)),
]

# Each takes a dataset of int64 scalars and a count, which is sometimes bad, and gives another.
STEPS = [
    lambda data, n: data.map(plain(lambda x: x * 3 + n)),
    lambda data, n: data.map(plain(lambda x: x // n), num_parallel_calls=2),
    lambda data, n: data.filter(plain(lambda x: x % 3 != n)),
    lambda data, n: data.take_while(plain(lambda x: x < 4 * n)),
    lambda data, n: data.flat_map(plain(upto)),
    lambda data, n: data.interleave(plain(upto), between(1, 3), n),
    lambda data, n: data.interleave(plain(upto), between(1, 3), abs(n) + 1, num_parallel_calls=1),
    lambda data, n: data.concatenate(Dataset.range(n)),
    lambda data, n: data.cache().repeat(2),
    lambda data, n: v1_op(raw.CacheDataset, data, filename="").repeat(2),
    lambda data, n: data.repeat(n).take(20),
    lambda data, n: data.take(n),
    lambda data, n: data.skip(n),
    lambda data, n: data.shard(n, between(0, 1)),
    lambda data, n: data.batch(n).unbatch(),
    lambda data, n: total(data.batch(n, random.random() < 0.5)),
    lambda data, n: total(data.batch(n, random.random() < 0.5, num_parallel_calls=2)),
    lambda data, n: total(data.apply(tf.data.experimental.map_and_batch(plain(lambda x: -x), n, num_parallel_calls=1))),
    lambda data, n: total(data.map(plain(lambda x: tf.range(x % 4))).padded_batch(n, [random.choice([None, 5])], np.int64(9)).map(plain(lambda x: tf.reshape(x, [-1])))),
    lambda data, n: Dataset.zip((data, Dataset.range(3 * n))).map(plain(lambda x, y: x - y)),
    lambda data, n: data.enumerate(n).map(plain(lambda x, y: x * y)),
    lambda data, n: in_some_order(data.shuffle(n)),
    lambda data, n: in_some_order(v1_op(raw.ShuffleDataset, data, buffer_size=n, seed=1, seed2=2)),
    lambda data, n: in_some_order(data.apply(tf.data.experimental.shuffle_and_repeat(n, 2))),
    lambda data, n: with_default_options(data.prefetch(2)),
]


def dataset(case):
    data = random.choice(SOURCES)()
    for step in (STEPS[case % len(STEPS)], random.choice(STEPS)):
        data = step(data, random.choice([-1, 0] + [1, 2, 3, 4] * 4))
    cardinality = int(data.cardinality())
    iterator = raw.AnonymousIteratorV3(**data._flat_structure)
    raw.MakeIterator(dataset=data._variant_tensor, iterator=iterator)
    elements = []
    try:
        while True:
            elements.append(int(raw.IteratorGetNext(iterator=iterator, **data._flat_structure)[0]))
    except tf.errors.OutOfRangeError:
        return cardinality, elements


SPEC = {"element_dtype": tf.float32, "element_shape": [2]}
rows = lambda count: np.float32([[between(0, 9), between(0, 9)] for _ in range(count)]).reshape(count, 2)
indices = lambda: np.int32(random.sample(range(4), 2))

LISTS = [
    lambda: raw.EmptyTensorList(max_num_elements=-1, **SPEC),
    lambda: raw.TensorListReserve(num_elements=between(-1, 5), **SPEC),
    lambda: raw.TensorListFromTensor(tensor=rows(between(0, 5)), element_shape=[2]),
    lambda: raw.TensorListSplit(tensor=rows(3).ravel(), element_shape=[2], lengths=[2] * between(2, 3)),
    lambda: raw.TensorListScatterV2(tensor=rows(2), indices=indices(), element_shape=[2], num_elements=random.choice([-1, 3, 5])),
]

EDITS = [
    lambda x: raw.TensorListSetItem(input_handle=x, index=between(0, 4), item=rows(1)[0], resize_if_index_out_of_bounds=random.random() < 0.5),
    lambda x: raw.TensorListPushBack(input_handle=x, tensor=rows(1)[0]),
    lambda x: raw.TensorListPushBack(input_handle=x, tensor=raw.TensorListGetItem(input_handle=x, index=between(0, 3), **SPEC)),
    lambda x: raw.TensorListPopBack(input_handle=x, **SPEC)[0],
    lambda x: raw.TensorListResize(input_handle=x, size=between(-1, 6)),
    # Where this op lengthens a list, TensorFlow fills the gap with empty tensors, which its other ops then misread.
    lambda x: raw.TensorListScatterIntoExistingList(input_handle=raw.TensorListResize(input_handle=x, size=4), tensor=rows(random.choice([2, 2, 2, 1])), indices=indices()),
    lambda x: raw.TensorListFromTensor(tensor=raw.TensorListGather(input_handle=x, indices=indices(), **SPEC), element_shape=[2]),
    lambda x: raw.AddN(inputs=[x, raw.ZerosLike(x=x), x]),
]


def tensor_list(case):
    edited = LISTS[case % len(LISTS)]()
    for edit in (EDITS[case % len(EDITS)], random.choice(EDITS)):
        # An error of a remote op shows only when something is fetched.
        int(raw.TensorListLength(input_handle=edited))
        edited = edit(edited)
    results = [raw.TensorListLength(input_handle=edited), raw.TensorListStack(input_handle=edited, **SPEC)]
    results += raw.TensorListConcatV2(input_handle=edited, leading_dims=np.int64([]), **SPEC)
    return [each.numpy().tolist() for each in (*results, raw.TensorListElementShape(input_handle=edited, shape_type=tf.int64))]


def outcome(make, case, device):
    random.seed(f"{sys.argv[1]} {case}")
    try:
        with tf.device(device):
            return make(case)
    except (tf.errors.OpError, ValueError) as error:
        return type(error).__name__


# Without a stream, an op that fails says so itself, and does not fail the ops after it.
os.environ["TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE"] = "false"
tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": [os.environ["TFWIRE_TARGET"]]}))
for make, count in ((dataset, 3 * len(STEPS)), (tensor_list, 80)):
    for case in range(count):
        ours, theirs = outcome(make, case, WORKER), outcome(make, case, LOCAL)
        if ours != theirs:
            print(f"{make.__name__} {case}: {ours}, not {theirs}")
print("compared")
