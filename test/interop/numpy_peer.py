"""Real numpy's side of numpy.test.ts: seeded random cases as JSON lines, and a check of the files we write."""

import base64
import io
import json
import sys

import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = INTEGERS + FLOATS * 6 + ["complex64", "complex128"] * 2 + ["bool", "S", "U"]

rng = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 0)


def pick(*choices):
    return choices[rng.integers(len(choices))]


def random_shape():
    rank = pick(0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5)
    if rank and rng.random() < 0.15:
        longest = int(4 * 1000 ** (1 / rank))
        return tuple(int(pick(1, 6, 7, rng.integers(longest), rng.integers(longest))) for _ in range(rank))
    return tuple(int(rng.integers(0 if rng.random() < 0.05 else 1, 2 + 30 // rank**2)) for _ in range(rank))


def random_floats(dtype, count):
    info = np.finfo(dtype)
    normal = rng.standard_normal(count)
    edges = np.array([1e-4, 1e3, 1e6, 1e8, 1e16, 1, 0.1, 0.001, 999.5, 9.9999999999, info.max, info.tiny]).astype(dtype)
    values = pick(
        lambda: normal,
        lambda: normal * 10.0 ** rng.integers(-12, 13),
        lambda: (1 + rng.random(count)) * 10.0 ** rng.integers(-5, 9),
        lambda: np.round(normal * 10.0 ** rng.integers(0, 5), rng.integers(0, 5)),
        lambda: rng.integers(-4096, 4096, count) / 2.0 ** rng.integers(0, 16),
        lambda: 2.0 ** rng.integers(info.minexp - info.nmant, info.maxexp, count),
        lambda: np.frombuffer(rng.bytes(count * info.bits // 8), dtype),
        lambda: rng.choice(rng.choice(np.concatenate([edges, np.nextafter(edges, dtype.type(0))]), 2), count),
    )().astype(dtype)
    if rng.random() < 0.25:
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], 2)
        values = np.where(rng.random(count) < pick(0.2, 1), rng.choice(odd, count).astype(dtype), values)
    return values


def random_array():
    name, shape = pick(*DTYPES), random_shape()
    count = int(np.prod(shape))
    if name in "SU":
        letters = list("ab '\"\\\n\t\0\x7f\x1bé日😀")
        words = ["".join(pick(*letters) for _ in range(pick(0, 1, 4, 9, 30))) for _ in range(min(count, 50))]
        return np.resize(np.array([word.encode() for word in words] if name == "S" else words, name), shape)
    dtype = np.dtype(name)
    if name == "bool":
        values = rng.random(count) < pick(0, 0.5, 0.5, 1)
    elif name in INTEGERS:
        values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype) >> int(rng.integers(8 * dtype.itemsize))
    elif name in FLOATS:
        values = random_floats(dtype, count)
    else:
        values = np.empty(count, dtype)
        values.real, values.imag = (random_floats(values.real.dtype, count) for _ in range(2))
    return values.reshape(shape)


def as_tensorflow_holds(array):
    """TensorFlow gives strings as an object array of bytes."""
    if array.dtype.kind not in "SU":
        return array
    items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return base64.b64encode(file.getvalue()).decode()


def saved_any_way(array):
    stored = array.astype(array.dtype.newbyteorder(pick("<", ">")), order=pick("C", "F"))
    return saved(stored, pick((1, 0), (2, 0), (3, 0)))


def printing():
    array = random_array()
    precision, full, width = pick(8, 8, 8, int(rng.integers(20))), rng.random() < 0.1, pick(75, 75, 75, 20, 120)
    text = np.array2string(as_tensorflow_holds(array), width, precision, threshold=sys.maxsize if full else 1000)
    return {"npy": saved_any_way(array), "text": text, "options": {"precision": precision, "full": full, "lineWidth": width}}


def slicing():
    array = random_array()

    def part(size):
        if size and rng.random() < 0.3:
            return str(rng.integers(-size, size))
        start, stop = (pick("", rng.integers(-size - 2, size + 3)) for _ in range(2))
        return f"{start}:{stop}" + pick("", "", ":", ":2", ":-1", ":-3")

    leading = rng.integers(array.ndim + 1)
    trailing = rng.integers(leading, array.ndim + 1)
    parts = [*map(part, array.shape[:leading]), "...", *map(part, array.shape[trailing:])]
    text = ",".join(parts[:-1] if leading and parts[-1] == "..." else parts)
    return {"npy": saved(array), "slice": text, "result": saved(np.array(eval(f"array[{text}]"), array.dtype, order="C"))}


def literals():
    array = random_array()
    while array.size == 0 or array.dtype.kind in "SU" and array.ndim == 0:
        array = random_array()
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        forms = [repr(array), str(array), repr(array.tolist())]
    return {"npy": saved(array), "forms": forms}


def statistics():
    array = random_array()
    while array.dtype.kind not in "iuf" or not np.isfinite(array).any():
        array = random_array()
    wide = array[np.isfinite(array)].astype(np.longdouble)
    facts = {"min": wide.min(), "max": wide.max(), "mean": wide.mean(), "deviation": wide.std()}
    counts = {"nan": np.isnan(array), "positiveInfinite": np.isposinf(array), "negativeInfinite": np.isneginf(array)}
    return {
        "npy": saved(array),
        "spread": {name: float(value) for name, value in facts.items()},
        "counts": {name: int(mask.sum()) for name, mask in counts.items()},
    }


def digits():
    """Every float16, and float32s from every power of two, its neighbours and random bits."""
    powers = np.arange(255, dtype=np.uint32) << 23
    random = rng.integers(0x7F800000, size=200_000, dtype=np.uint32)
    singles = np.concatenate([powers, powers + 1, powers + 0x7FFFFF, random]).view(np.float32)
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16)
    return {str(values.dtype): [[float(x), np.format_float_scientific(x)] for x in values] for values in (singles, halves)}


def load(line):
    array = np.load(io.BytesIO(base64.b64decode(line)))
    return {"dtype": array.dtype.name, "npy": saved(array)}


np.seterr(all="ignore")
if sys.argv[1] == "load":
    results = map(load, sys.stdin)
else:
    results = (globals()[sys.argv[1]]() for _ in range(int(sys.argv[3])))
for result in results:
    print(json.dumps(result))
