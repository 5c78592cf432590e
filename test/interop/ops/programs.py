"""Runs programs on a simulated worker and on this process's CPU, and checks that they agree.

usage: tfwire sim run --storage STORAGE -- python programs.py STORAGE
"""

import glob
import os
import sys
import time

import keras
import numpy as np
import tensorflow as tf

address, storage = os.environ["TFWIRE_TARGET"].removeprefix("grpc://"), sys.argv[1]
v1, raw = tf.compat.v1, tf.raw_ops
LOCAL, WORKER = "/job:localhost/device:CPU:0", "/job:worker/task:0/device:CPU:0"
FEATURES = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")
IDS = np.random.default_rng(1).integers(0, 10, (8, 3))
LABELS = IDS[:, 0] % 3


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for one, other in zip(ours, theirs):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4)


def raises(error, words, work):
    try:
        work()
    except error as raised:
        assert words in raised.message, raised.message
    else:
        raise AssertionError(f"no {error.__name__}")


def events_in(directory):
    (path,) = glob.glob(f"{directory}/*tfevents*")
    events = list(v1.train.summary_iterator(path))
    assert events[0].file_version == "brain.Event:2"
    for event in events:
        assert abs(event.wall_time - time.time()) < 3600 or event.log_message.message
        event.ClearField("wall_time")
    return events[1:]


def train_v1(target, use_resource, prefix):
    """Seeded initializers, feature columns, each optimizer, metrics, and a sharded Saver with a partitioned variable."""
    with tf.Graph().as_default(), v1.variable_scope("model", use_resource=use_resource):
        v1.set_random_seed(7)
        x, ids, labels = v1.placeholder(tf.float32, [None, 4]), v1.placeholder(tf.int64, [None, 3]), tf.constant(LABELS)
        table = v1.get_variable("table", [10, 4], initializer=v1.truncated_normal_initializer(), partitioner=v1.fixed_size_partitioner(2))
        bag = tf.nn.safe_embedding_lookup_sparse(v1.get_variable("bag", [10, 2]), tf.sparse.from_dense(ids))
        h = tf.concat([x, bag, tf.reduce_max(tf.nn.embedding_lookup(table, ids), 1)], 1)
        for at, activation in enumerate([tf.nn.relu, tf.nn.elu, tf.nn.swish, tf.nn.leaky_relu, tf.tanh]):
            h = activation(tf.nn.bias_add(h @ v1.get_variable(f"w{at}", [h.shape[1], 6]), v1.get_variable(f"b{at}", [6])))
        logits = tf.nn.dropout(h, 0.1, seed=3)[:, ::2]
        loss = v1.losses.sparse_softmax_cross_entropy(labels, logits) + v1.losses.huber_loss(tf.one_hot(labels, 3), logits)
        step, train = v1.train.get_or_create_global_step(), v1.train
        rate = train.exponential_decay(0.05, step, 2, 0.9)
        makers = [train.GradientDescentOptimizer, lambda rate: train.MomentumOptimizer(rate, 0.9), train.AdagradOptimizer]
        makers += [lambda rate: train.AdamOptimizer(rate, epsilon=1e-3), train.RMSPropOptimizer]
        steps = []
        for optimizer in (make(rate) for make in makers):
            gradients, variables = zip(*optimizer.compute_gradients(loss))
            clipped, _ = tf.clip_by_global_norm(gradients, 1.0)
            steps.append(optimizer.apply_gradients(zip(clipped, variables), step))
        metrics = [v1.metrics.accuracy(labels, tf.argmax(logits, 1))[1], v1.metrics.auc(labels > 0, tf.sigmoid(logits[:, 0]))[1]]
        os.makedirs(f"{storage}/{prefix}")
        saver, variables = train.Saver(sharded=True), v1.global_variables()
        with v1.Session(target, config=v1.ConfigProto(isolate_session_state=True)) as session:
            assert len(session.run(v1.report_uninitialized_variables())) > len(variables)
            session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
            raises(tf.errors.InvalidArgumentError, "You must feed a value for placeholder tensor", lambda: session.run(loss))
            for each in steps * 2:
                session.run(each, {x: FEATURES, ids: IDS})
            results = session.run(metrics + variables, {x: FEATURES, ids: IDS})
            saver.save(session, f"{storage}/{prefix}/model", write_meta_graph=False)
            saver.restore(session, f"{storage}/v1-local-{use_resource}/model")
            return results + session.run(variables)


def v1_programs():
    for use_resource in (False, True):
        local, remote = f"v1-local-{use_resource}", f"v1-remote-{use_resource}"
        theirs = train_v1("", use_resource, local)
        assert_same(train_v1(f"grpc://{address}", use_resource, remote), theirs)
        saved = [tf.train.load_checkpoint(f"{storage}/{prefix}") for prefix in (remote, local)]
        assert saved[0].get_variable_to_shape_map() == saved[1].get_variable_to_shape_map()
        # TensorFlow misnames the slots of a partitioned variable, so that its own reader cannot join their parts.
        names = [name for name in saved[0].get_variable_to_shape_map() if "table/" not in name]
        assert "model/table" in names
        assert_same(*([reader.get_tensor(name) for name in names] for reader in saved))
        assert len(glob.glob(f"{storage}/{remote}/*")) == len(glob.glob(f"{storage}/{local}/*"))
    for target in ("", f"grpc://{address}"):
        with tf.Graph().as_default(), v1.Session(target) as session:
            old = raw.Variable(shape=[2], dtype=tf.float32)
            raises(tf.errors.FailedPreconditionError, "uninitialized value", lambda: session.run(old + 1))
            raises(tf.errors.InvalidArgumentError, "shapes of both", lambda: session.run(raw.Assign(ref=old, value=(fed := v1.placeholder(tf.float32))), {fed: [1]}))
            assert_same([session.run(raw.Print(input=raw.Assign(ref=old, value=[1.0, 2.0]), data=[[7, 8]], message="old "))], [[1, 2]])


def references_and_handles(target):
    """A reference that goes round a v1 loop, and an iterator that is fed by its name."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session(target) as session:
        counter = v1.Variable(1, use_resource=False, name="counter")
        bump = lambda n, ref: (n + 1, v1.assign_add(ref, n))
        _, total = tf.while_loop(lambda n, _: n < 5, bump, [0, raw.RefIdentity(input=counter._ref())], parallel_iterations=1)
        iterator = v1.data.make_one_shot_iterator(v1.data.Dataset.range(7, 9))
        name = v1.placeholder(tf.string, [])
        element = v1.data.Iterator.from_string_handle(name, tf.int64).get_next()
        session.run(counter.initializer)
        results = [session.run(total), session.run(element, {name: session.run(iterator.string_handle())})]
    v1.enable_control_flow_v2()
    return results


def train_keras(device, caller):
    """A tf.function of Keras layers, losses, metrics and optimizers, and a tf.train.Checkpoint of them."""
    with tf.device(device):
        keras.utils.set_random_seed(5)
        layers = keras.layers
        model = keras.Sequential(
            [layers.Input((3,), dtype="int64"), layers.Embedding(10, 4), layers.Dense(4), layers.LayerNormalization()]
            + [layers.GlobalAveragePooling1D(), layers.Dropout(0.1), layers.BatchNormalization()]
            + [layers.Dense(3, activation) for activation in ("relu", "gelu", "silu", "mish", "softplus", "softmax")]
        )
        optimizers = [keras.optimizers.SGD(0.1, 0.9), keras.optimizers.Adam(epsilon=1e-3, clipnorm=1.0)]
        metrics = [keras.metrics.SparseCategoricalAccuracy(), keras.metrics.SparseTopKCategoricalAccuracy(2)]

        @tf.function
        def step():
            with tf.device(device), tf.GradientTape() as tape:
                scores = model(tf.constant(IDS), training=True)
                loss = keras.losses.SparseCategoricalCrossentropy()(LABELS, scores) + keras.losses.LogCosh()(tf.one_hot(LABELS, 3), scores)
            gradients = tape.gradient(loss, model.trainable_variables)
            for optimizer in optimizers:
                optimizer.apply_gradients(zip(gradients, model.trainable_variables))
            return [loss, *(metric(LABELS, scores) for metric in metrics)]

        with tf.device(caller):
            results = [each.numpy() for _ in range(3) for each in step()]
        checkpoint = tf.train.Checkpoint(model=model)
        path = checkpoint.save(f"{storage}/keras-{device == WORKER}/ckpt")
        step()
        checkpoint.restore(path).assert_consumed()
        return results + model.get_weights()


def write_summaries(device, directory):
    with tf.device(device):
        writer = raw.SummaryWriter(shared_name=directory)
        raw.CreateSummaryFileWriter(writer=writer, logdir=directory, max_queue=1, flush_millis=1, filename_suffix=".v2")
        raw.WriteSummary(writer=writer, step=2**40, tensor=FEATURES, tag="tensor", summary_metadata=b"\n\t\n\x07scalars")
        raw.WriteScalarSummary(writer=writer, step=2, tag="scalar", value=0.5)
        raw.WriteHistogramSummary(writer=writer, step=3, tag="histogram", values=IDS)
        raw.WriteRawProtoSummary(writer=writer, step=4, tensor=raw.ScalarSummary(tags=["a", "b"], values=[1, 2]))
        raw.WriteGraphSummary(writer=writer, step=5, tensor=v1.GraphDef(node=[{"name": "n"}]).SerializeToString())
        raw.ImportEvent(writer=writer, event=v1.Event(step=6, log_message={"message": "m"}).SerializeToString())
        raw.FlushSummaryWriter(writer=writer)
        raw.CloseSummaryWriter(writer=writer)
        tf.constant(1).numpy()  # Waits for the ops before it.
    return events_in(directory)


def containers(device):
    """Optionals and iterators hold variants and resources, which only other ops can show."""

    @tf.function(autograph=False)
    def use(rows):
        some = raw.OptionalFromValue(components=[rows])
        return [
            *(int32(raw.OptionalHasValue(optional=each)) for each in (some, raw.OptionalNone())),
            *raw.OptionalGetValue(optional=some, output_types=[tf.float32], output_shapes=[None]),
        ]

    int32 = lambda flag: tf.cast(flag, tf.int32)
    with tf.device(device):
        iterator = iter(tf.data.Dataset.from_tensors(FEATURES).repeat(2))
        spec = {"output_types": [tf.float32], "output_shapes": [FEATURES.shape]}
        element = raw.IteratorGetNextSync(iterator=iterator._iterator_resource, **spec)[0]
        return [each.numpy() for each in use(element)]


def long_ops(device):
    """Large enough that a worker computes them in many rounds."""
    with tf.device(device):
        draws = [draw([301, 299], [1, 2]) for draw in (tf.random.stateless_normal, tf.random.stateless_truncated_normal)]
        return [each.numpy() for each in (*draws, tf.matmul(*draws, transpose_b=True))]


def eager_ops(device):
    with tf.device(device):
        assert abs(raw.Timestamp().numpy() - time.time()) < 3600
        handle = raw.VarHandleOp(dtype=tf.float32, shape=[], shared_name="gone")
        raw.AssignVariableOp(resource=handle, value=1.0)
        raw.DestroyResourceOp(resource=handle)
        assert not raw.VarIsInitializedOp(resource=handle).numpy()
        raw.PrintV2(input=f"printed on {device}")
        restore = lambda prefix, name, dtype: raw.RestoreV2(prefix=prefix, tensor_names=[name], shape_and_slices=[""], dtypes=[dtype])[0].numpy()
        saved = f"{storage}/v1-local-True/model"
        raises(tf.errors.NotFoundError, "Key absent not found in checkpoint", lambda: restore(saved, "absent", tf.float32))
        raises(tf.errors.NotFoundError, "absent", lambda: restore(f"{storage}/absent", "x", tf.float32))
        raises(tf.errors.InvalidArgumentError, "expected dtype int32", lambda: restore(saved, "model/w0", tf.int32))


tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": [address]}), make_master_device_default=False)
v1_programs()
assert_same(references_and_handles(f"grpc://{address}"), references_and_handles(""))
theirs = train_keras(LOCAL, LOCAL)
assert_same(train_keras(WORKER, WORKER), theirs)
assert_same(train_keras(WORKER, LOCAL), theirs)
assert_same(containers(WORKER), containers(LOCAL))
ours, theirs = write_summaries(WORKER, f"{storage}/logs-remote"), write_summaries(LOCAL, f"{storage}/logs-local")
assert ours == theirs and len(ours) == 6, (ours, theirs)
assert_same(long_ops(WORKER), long_ops(LOCAL))
eager_ops(LOCAL)
eager_ops(WORKER)
print("agreed")
