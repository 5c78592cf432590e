"""For each op, a maker of random calls that are mostly valid.

A maker gives the op's inputs in order, and perhaps a dict of attrs last. An input is a tuple, which is the shape of a
tensor of random values; a list, number, bytes or array, which are its values; or `Many`, for a list of tensors.
"""

import random

import numpy as np

between, pick = random.randint, random.choice
MAKERS = {}


class Many(list):
    pass


def cases(names, maker=None):
    def register(maker):
        MAKERS.update(dict.fromkeys(names.split(), maker))

    return register(maker) if maker else register


def size():
    return pick([0] + [1, 2, 3, 4, 5] * 5)


def shape(least=0, most=3):
    return tuple(size() for _ in range(between(least, most)))


def filled(least=0, most=3):
    return tuple(each or 1 for each in shape(least, most))


def broadcastable(full):
    return tuple(pick([each, each, 1]) for each in full[pick([0, between(0, len(full))]) :])


def broadcasting(count):
    full = shape(0, 4)
    return [broadcastable(full) for _ in range(count)]


def axis_of(dims, extra=0):
    return between(-len(dims) - extra, len(dims) + extra - 1)


def axes_of(dims):
    return [axis - pick([0, len(dims)]) for axis in random.sample(range(len(dims)), between(0, len(dims)))]


def below(limit, dims):
    return np.random.randint(0, max(limit, 1), dims)


def resized(dims, axis, length):
    return tuple(length if at == axis % len(dims) else each for at, each in enumerate(dims))


def several(make, least=1):
    return Many(make() for _ in range(between(least, 4)))


def with_shape(make, least=0, most=3):
    return lambda: make(shape(least, most))


# Element by element

cases(
    """Abs Neg Sign Square Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh
    Acosh Atanh Sigmoid Erf Erfc Floor Ceil Round Rint IsNan IsInf IsFinite Invert LogicalNot Conj Real Imag ComplexAbs
    Relu Relu6 Elu Selu LeakyRelu Softplus Softsign L2Loss Cast Shape Size Rank ZerosLike OnesLike Where Identity
    _EagerConst Snapshot StopGradient PreventGradient StringLength RandomShuffle""",
    lambda: [shape()],
)
cases(
    """Add AddV2 Sub Mul MulNoNan Div RealDiv DivNoNan TruncateDiv FloorDiv FloorMod Mod TruncateMod Pow Maximum Minimum
    SquaredDifference Atan2 Xlogy Xlog1py Xdivy BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift Equal NotEqual Less
    LessEqual Greater GreaterEqual LogicalAnd LogicalOr Complex""",
    lambda: broadcasting(2),
)
cases(
    """SqrtGrad RsqrtGrad ReciprocalGrad InvGrad TanhGrad SigmoidGrad ReluGrad Relu6Grad EluGrad SeluGrad LeakyReluGrad
    SoftplusGrad SoftsignGrad AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp Assign AssignVariableOp""",
    lambda: [shape()] * 2,
)
cases("AddN", with_shape(lambda x: [several(lambda: x)]))
cases("ShapeN IdentityN", lambda: [several(shape)])
cases("ClipByValue", with_shape(lambda x: [x, np.full(pick([x, ()]), 1), np.full(pick([x, ()]), 3)]))
cases("Bitcast", lambda: [shape() + (pick([1, 2, 4, 8]),)])
cases("Bucketize", lambda: [shape(), {"boundaries": pick([[-1.0, 0.0, 2.5, 6.0]] * 5 + [[1.0, 0.0]])}])
cases("SelectV2", lambda: broadcasting(3))
cases("Select", with_shape(lambda x: [pick([x, x[:1], ()]), x, x]))

# Shapes

cases("Const", lambda: [])
cases("PlaceholderWithDefault EnsureShape", with_shape(lambda x: [x, {"shape": [pick([each, None]) for each in x]}]))
cases("Reshape", with_shape(lambda x: [x, pick([list(x[::-1]), [-1], [*x[1:], -1], [1, *x]])]))
cases("ExpandDims", with_shape(lambda x: [x, axis_of(x, 1)]))
cases("Squeeze", with_shape(lambda x: [(1, *x, 1), {"squeeze_dims": pick([[], [0], [-1, 0], [1]])}]))
cases("BroadcastArgs BroadcastGradientArgs", lambda: [list(each) for each in broadcasting(2)])
cases("BroadcastTo", with_shape(lambda x: [broadcastable(x), list(x)]))
cases("Fill", lambda: [list(shape()), ()])
cases("LinSpace", lambda: [(), (), between(1, 9)])
cases("OneHot", with_shape(lambda x: [below(6, x) - 1, size(), (), (), {"axis": between(-1, len(x))}]))


@cases("Range")
def _():
    start, delta = between(-9, 9), pick([1, 2, 3, -1, -2, 1.5, -2.25])
    return [start, start + delta * between(0, 12) / 2, delta]


# Slices


def subscripts(dims):
    count = between(0, len(dims) + 1)
    masks = {f"{name}_mask": random.getrandbits(5) & random.getrandbits(5) for name in "begin end new_axis shrink_axis".split()}
    begin, end = ([between(-4, 4) for _ in range(count)] for _ in "be")
    return [begin, end, [pick([1, 1, 1, 2, -1, -2]) for _ in range(count)], {**masks, "ellipsis_mask": pick([0, 0, 0, 1, 2])}]


def plain_subscripts(dims):
    """Those of a slice whose shape numpy can tell."""
    parts = [slice(between(-4, 4), between(-4, 6), pick([1, 1, 2, -1])) for _ in dims]
    lists = [[getattr(part, name) for part in parts] for name in ("start", "stop", "step")]
    return lists, np.empty(dims)[tuple(parts)].shape


cases("StridedSlice", with_shape(lambda x: [x, *subscripts(x)], 1, 4))
cases("Pack", with_shape(lambda x: [several(lambda: x), {"axis": axis_of(x, 1)}]))
cases("Tile", with_shape(lambda x: [x, [between(0, 3) for _ in x]]))
cases("Pad", with_shape(lambda x: [x, below(3, (len(x), 2))]))
cases("PadV2", with_shape(lambda x: [x, below(3, (len(x), 2)), ()]))
cases("Transpose ConjugateTranspose", with_shape(lambda x: [x, np.random.permutation(len(x))], 0, 4))
cases("InvertPermutation", lambda: [np.random.permutation(size())])
cases("ReverseV2 Sum Prod Mean Max Min All Any ReduceJoin", with_shape(lambda x: [x, axes_of(x)], 0, 4))


@cases("StridedSliceGrad")
def _():
    x = filled(1)
    lists, part = plain_subscripts(x)
    return [list(x), *lists, part]


@cases("ResourceStridedSliceAssign")
def _():
    x = filled(1)
    lists, part = plain_subscripts(x)
    return [x, *lists, broadcastable(part)]


@cases("Slice")
def _():
    x = shape()
    begin = [between(0, each) // 2 for each in x]
    return [x, begin, [pick([-1, between(0, each - start)]) for each, start in zip(x, begin)]]


def along_axis(names):
    """The maker takes a shape, one of its axes, and some lengths for that axis."""

    def register(maker):
        cases(names, with_shape(lambda x: maker(x, axis_of(x), [size() for _ in range(between(2, 4))]), 1))

    return register


along_axis("ConcatV2")(lambda x, axis, sizes: [Many(resized(x, axis, each) for each in sizes), axis])
along_axis("Concat")(lambda x, axis, sizes: [axis, Many(resized(x, axis, each) for each in sizes)])
along_axis("ConcatOffset")(lambda x, axis, sizes: [axis, Many(list(resized(x, axis, each)) for each in sizes)])
along_axis("Unpack")(lambda x, axis, sizes: [x, {"axis": axis, "num": x[axis]}])
along_axis("Split")(lambda x, axis, sizes: [axis, resized(x, axis, len(sizes) * sizes[0]), {"num_split": len(sizes)}])
along_axis("SplitV")(
    lambda x, axis, sizes: [resized(x, axis, sum(sizes)), [pick([-1, sizes[0]]), *sizes[1:]], axis, {"num_split": len(sizes)}]
)
along_axis("ArgMax ArgMin Cumsum Cumprod")(lambda x, axis, sizes: [x, axis])

# Indices

cases("Gather", with_shape(lambda x: [x, below(x[0], shape(0, 2))], 1))
cases("Unique UniqueWithCounts", lambda: [(between(0, 20),)])
cases("ListDiff", lambda: [(between(0, 12),), (size(),)])
cases("TopKV2", with_shape(lambda x: [x, between(0, x[-1]), {"sorted": True}], 1))
cases("DynamicPartition", with_shape(lambda x: [x + shape(0, 1), below(3, x), {"num_partitions": 3}], 0, 2))


@cases("GatherV2")
def _():
    x = filled(1, 4)
    axis = between(0, len(x) - 1)
    batch = between(0, axis)
    return [x, below(x[axis], x[:batch] + shape(0, 2)), axis - pick([0, len(x)]), {"batch_dims": batch}]


@cases("ResourceGather")
def _():
    x = filled(1)
    batch = between(0, len(x) - 1)
    return [x, below(x[batch], x[:batch] + shape(0, 2)), {"batch_dims": batch}]


def nd_indices(x):
    """Indices into the leading axes of x, and the shape of what they name."""
    depth, outer = between(1, len(x)), shape(1, 2)
    return np.stack([below(each, outer) for each in x[:depth]], -1), outer + x[depth:]


def with_nd_indices(names, maker):
    cases(names, lambda: maker(x := filled(1), *nd_indices(x)))


def policy():
    return {"bad_indices_policy": pick(["", "ERROR", "IGNORE"])}


with_nd_indices("GatherNd", lambda x, indices, part: [x, indices, policy()])
with_nd_indices("ResourceGatherNd", lambda x, indices, part: [x, indices])
with_nd_indices("ScatterNd", lambda x, indices, part: [indices, part, list(x), policy()])
with_nd_indices(
    """TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin ScatterNdUpdate ScatterNdAdd
    ScatterNdSub ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub""",
    lambda x, indices, part: [x, indices, part, policy()],
)


@cases(" ".join(f"{kind}Scatter{name}" for kind in ("", "Resource") for name in "Update Add Sub Mul Div Max Min".split()))
def _():
    x, rows = filled(1), shape(0, 2)
    return [x, below(x[0], rows), pick([rows + x[1:], rows + x[1:], ()])]


@cases("DynamicStitch ParallelDynamicStitch")
def _():
    # A row that no index names is left as it was allocated.
    parts, rest = np.array_split(np.random.permutation(between(1, 8)), between(1, 3)), shape(0, 2)
    return [Many(parts), Many(part.shape + rest for part in parts)]


# Segments and sparse tensors

cases(
    "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin",
    with_shape(lambda ids: [ids + shape(0, 2), below(5, ids) - 1, between(4, 6)], 0, 2),
)
cases("SegmentSum SegmentProd SegmentMean SegmentMax SegmentMin", with_shape(lambda x: [x, np.sort(below(4, x[0]))], 1))
cases("Bincount", with_shape(lambda x: [below(6, x), size(), pick([x, (0,)])]))
cases("DenseBincount", with_shape(lambda x: [below(6, x), size(), pick([x, (0,)])], 1, 2))
for name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
    cases(name, lambda: [x := filled(1), below(x[0], count := size()), np.sort(below(4, count))])
    cases(f"{name}Grad {name}GradV2", lambda: [x := filled(1), below(4, count := size()), np.sort(below(x[0], count)), 5])


def with_sparse(names, maker):
    cases(names, lambda: maker(x := filled(1), np.argwhere(np.random.rand(*x) < 0.3)))


with_sparse("SparseToDense", lambda x, indices: [indices, list(x), pick([(len(indices),), ()]), ()])
with_sparse("SparseReshape", lambda x, indices: [indices, list(x), pick([[-1], list(x[::-1]), [x[-1], -1]])])
with_sparse("SparseFillEmptyRows", lambda x, indices: [np.random.permutation(indices), (len(indices),), list(x), ()])

# Matrices and neural nets


def matrices(first, second, batches=((), ())):
    rows, depth, columns = size(), size(), size() + pick([0, 4])
    flags = {first: pick([True, False]), second: pick([True, False])}
    a, b = (rows, depth)[:: -1 if flags[first] else 1], (depth, columns)[:: -1 if flags[second] else 1]
    return [batches[0] + a, batches[1] + b, flags]


cases("MatMul", lambda: matrices("transpose_a", "transpose_b"))
cases("BatchMatMul", lambda: matrices("adj_x", "adj_y", [shape(0, 2)] * 2))
cases("BatchMatMulV2 BatchMatMulV3", lambda: matrices("adj_x", "adj_y", broadcasting(2)))
cases("MatrixDiagPartV3", lambda: [x := filled(2), sorted(between(1 - x[-2], x[-1] - 1) for _ in range(2)), ()])
cases("MatrixBandPart", with_shape(lambda x: [x, between(-1, x[-2]), between(-1, x[-1])], 2))
cases("Softmax LogSoftmax", lambda: [filled(1)])
cases("SoftmaxCrossEntropyWithLogits", lambda: [x := filled(2, 2), broadcastable(x)])
cases("SparseSoftmaxCrossEntropyWithLogits", with_shape(lambda x: [x, below(x[1], x[0])], 2, 2))
cases("InTopKV2", with_shape(lambda x: [x, below(x[1] + 1, x[0]), size()], 2, 2))
cases("BiasAdd", with_shape(lambda x: pick([[x, x[-1:], {"data_format": "NHWC"}], [x, x[1:2], {"data_format": "NCHW"}]]), 2, 4))
cases("BiasAddGrad", lambda: [shape(2, 4)])


def fused_product(last_steps):
    rows, depth, columns = filled(3, 3)
    steps = ["BiasAdd", *pick(["", *last_steps.split()]).split()]
    attrs = {"fused_ops": steps, "transpose_a": False, "transpose_b": False, "is_filter_const": False, "T": "float32"}
    return [(rows, depth), (depth, columns), Many([(columns,)] + [(rows, columns)] * ("Add" in steps)), attrs]


cases("_FusedMatMul", lambda: fused_product("Relu Relu6 Elu LeakyRelu"))
cases("_MklNativeFusedMatMul", lambda: fused_product("Relu Tanh Sigmoid Add GeluExact GeluApproximate"))
cases("_MklSwish _MklFusedMish", lambda: [filled(1)])
cases("_MklLayerNorm", lambda: [x := filled(2, 3), x[-1:], x[-1:]])
cases(
    "_MklFusedBatchMatMulV2",
    lambda: [(2, 2, 3, 3), (2, 2, 3, 3), Many([(), (2, 1, 3, 3)]), {"fused_ops": ["Mul", "Add"]}],
)


cases("_UnaryOpsComposition", lambda: [shape(), {"op_names": random.sample("Abs Neg Relu Tanh Sigmoid Square Cos Pack".split(), 2)}])


@cases("FusedBatchNormV3")
def _():
    x, form = filled(4, 4), pick(["NHWC", "NCHW"])
    channels = (x[form.index("C")],)
    return [x, channels, channels, channels, np.random.uniform(0.5, 2, channels), {"data_format": form, "epsilon": 0.25, "U": "float32"}]


@cases("FusedBatchNormGradV3")
def _():
    x, form = filled(4, 4), pick(["NHWC", "NCHW"])
    channels = (x[form.index("C")],)
    return [x, x, channels, channels, np.random.uniform(0.5, 2, channels), (), {"data_format": form}]


@cases("MatrixDiagV3")
def _():
    lower = between(-2, 1)
    upper = lower + between(0, 2)
    diagonals = shape(0, 1) + ((upper - lower + 1,) if upper > lower else ()) + (between(3, 4),)
    return [diagonals, [lower, upper], pick([-1, -1, 6]), -1, ()]


@cases("Einsum")
def _():
    equation = pick("ab,bc->ac ab,cb->ca abc,cd->abd ...ab,...bc->...ac aa->a a->aa ab-> a,b->ab abc,abd->a ...a,a->...".split())
    sizes, batch = dict(zip("abcd", filled(4, 4))), filled(0, 2)
    shapes = Many(
        (broadcastable(batch) if "." in term else ()) + tuple(sizes[label] for label in term.strip("."))
        for term in equation.split("->")[0].split(",")
    )
    return [shapes, {"equation": equation}]


for name in "MatMul BatchMatMul BatchMatMulV2 Einsum Softmax Transpose ConjugateTranspose".split():
    MAKERS[f"_Mkl{name}"] = MAKERS[name]
for name in ("FusedBatchNormV3", "FusedBatchNormGradV3"):
    MAKERS[f"_MklNative{name}"] = MAKERS[name]

# Variables and optimizers

cases("ReadVariableOp VariableShape VarIsInitializedOp IsVariableInitialized DisableCopyOnRead", lambda: [shape()])


def optimizer_step(op_def):
    x, count = filled(1), size()
    names = [arg.name for arg in op_def.input_arg]
    known = {"grad": (count, *x[1:]) if "indices" in names else x, "delta": x, "indices": below(x[0], count), "var": x}
    # Slots are positive and rates below 1, since their roots are taken.
    slot = lambda arg: np.random.uniform(0.5, 2, x if arg.is_ref or not arg.type_attr else ())
    return [known.get(arg.name, slot(arg) / (1 if arg.is_ref or not arg.type_attr else 2.5)) for arg in op_def.input_arg]


# Random numbers

cases("RandomUniform RandomStandardNormal TruncatedNormal", lambda: [list(shape())])
cases("RandomUniformInt", lambda: [list(shape()), between(-9, 0), pick([1, 7, 2**31 - 1])])
cases("StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal", lambda: [list(shape()), (2,)])
cases("StatelessRandomUniformInt", lambda: [list(shape()), (2,), between(-9, 0), between(1, 999)])
cases(
    "StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomUniformFullIntV2",
    lambda: [list(shape()), (1,), (2,), pick([1, 3])],
)
cases("StatelessRandomUniformIntV2", lambda: [list(shape()), (1,), (2,), pick([1, 3]), between(-9, 0), between(1, 999)])
cases("StatelessRandomGetKeyCounter", lambda: [(2,)])
cases("Multinomial", lambda: [shape(2, 2), size()])
cases("RngReadAndSkip", lambda: [(3,), 1, ()])
cases("StatelessRandomGetAlg NoOp SyncDevice", lambda: [])

# Strings, checks and summaries

PATTERNS = ["^s3://.*", "a.*", "[a-c]+", "(?i)AB", "a|bc", r"(\w)b", "(", ".*/temp"]
cases("StringJoin", with_shape(lambda x: [several(lambda: pick([x, ()])), {"separator": pick(["", "/", "é"])}]))
cases("ShardedFilename", lambda: [(), (), ()])
cases("ShardedFilespec", lambda: [(), ()])
cases("StaticRegexFullMatch", lambda: [shape(), {"pattern": pick(PATTERNS)}])
cases("RegexFullMatch", lambda: [shape(), pick(PATTERNS).encode()])
cases("StaticRegexReplace", lambda: [shape(), {"pattern": pick(PATTERNS), "rewrite": pick(["", "$1", r"<\0>"])}])
cases("StringFormat", lambda: [Many([shape(), shape()]), {"template": pick(["%s and %s"] * 9 + ["%s"]), "summarize": pick([-1, 1, 2, 3])}])
cases("Assert", lambda: [(), several(shape), {"summarize": pick([1, 3, 7])}])
cases("CheckNumerics", lambda: [shape(), {"message": "loss"}])
cases("ScalarSummary", lambda: [shape(0, 1)] * 2)
cases("HistogramSummary", lambda: [(), shape()])
cases("TensorSummaryV2", lambda: [(), shape(), pick([b"", b"\n\t\n\x07scalars"])])
cases("MergeSummary", lambda: [several(lambda: [b"\n\x08\n\x01%c\x15\x00\x00\x80?" % between(97, 122) for _ in range(2)])])


@cases("AsString")
def _():
    floats = {"precision": between(-1, 4), "T": pick(["float32", "float64", "complex64"]), "scientific": pick([True, False])}
    return [shape(), {"width": pick([-1, 8]), "fill": pick(["", "0", " ", "-", "+"]), **pick([floats, {"scientific": False, "shortest": False}])}]
