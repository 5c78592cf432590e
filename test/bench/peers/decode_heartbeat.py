import pathlib
import sys

from tensorflow.core.util import event_pb2

print(event_pb2.WorkerHeartbeatResponse.FromString(pathlib.Path(sys.argv[1]).read_bytes()))
