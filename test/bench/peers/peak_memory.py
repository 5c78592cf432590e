"""peak_memory.py REPORT COMMAND...: runs COMMAND and writes the peak megabytes of its largest process to REPORT."""
import pathlib
import resource
import subprocess
import sys

status = subprocess.call(sys.argv[2:])
kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
pathlib.Path(sys.argv[1]).write_text(str(kibibytes * 1024 / 1e6))
sys.exit(status)
