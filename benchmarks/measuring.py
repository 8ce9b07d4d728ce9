"""The time and peak memory of a whole command. Linux only."""

import json
import os
import resource
import subprocess
import sys
import time
from typing import Any, NamedTuple

# Every measured command keeps its bytecode, as a user's does. The peers' library must not install or report anything.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.update(YOLO_VERBOSE="false", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", CI="true")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """Of the largest process, if the command starts several."""


def measure(*command: object, **how: Any) -> Cost:
    """Run a command that must succeed. `how` is passed to `subprocess.run`."""
    # A child's peak starts at its parent's, so a small process stands between the two.
    done = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True, **how)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return Cost(*json.loads(done.stdout))


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
    sys.exit(status)
