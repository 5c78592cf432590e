"""Writes the descriptors of the installed TensorFlow to stdout, as one FileDescriptorSet, without loading it."""

import ast
import importlib.util
import mmap
import pathlib
import re
import sys

from google.protobuf import descriptor_pb2
from google.protobuf.internal.decoder import _DecodeVarint as read_varint

# These have no Python module, so their descriptors are taken from the C++ library.
CPP_ONLY = [
    *(f'protobuf/{name}' for name in ['eager_service', 'worker', 'master']),
    'data/service/dispatcher',
    'data/service/common',
]
SYNTAX_FIELD = 12

root = pathlib.Path(importlib.util.find_spec('tensorflow').origin).parent
files = descriptor_pb2.FileDescriptorSet()
for module in root.rglob('*_pb2.py'):
    if literal := re.search(r"AddSerializedFile\((b'.*')\)", module.read_text()):
        files.file.add().ParseFromString(ast.literal_eval(literal[1]))

with open(root / 'libtensorflow_cc.so.2', 'rb') as file:
    library = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
for short in CPP_ONLY:
    name = f'tensorflow/core/{short}.proto'.encode()
    start = end = library.find(b'\n' + bytes([len(name)]) + name + b'\x12')
    tag = 0
    assert start >= 0, name
    while tag >> 3 != SYNTAX_FIELD:
        tag, end = read_varint(library, end)
        value, end = read_varint(library, end)
        end += value if tag & 7 == 2 else 0
    files.file.add().ParseFromString(library[start:end])

sys.stdout.buffer.write(files.SerializeToString())
