"""Adds cuda.core's times to a run, where it is installed. No target depends on them."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).with_name("cuda_core_side.py")
SUPPORT = SCRIPT.parents[2] / "conformance/subjects/cuda_core/scripts"
MOST_SECONDS = 8


def add_cuda_core(run: Path, *options: str) -> None:
    command = [os.environ.get("GRAPHLET_PYTHON") or "python3", str(SCRIPT), *options]
    path = os.pathsep.join(filter(None, [str(SUPPORT), os.environ.get("PYTHONPATH")]))
    try:
        finished = subprocess.run(
            command,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=MOST_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        reason = error.stderr.strip().rpartition("\n")[2] or error
        print(f"cuda.core is not timed: {reason}", file=sys.stderr)
    except (subprocess.TimeoutExpired, OSError) as error:
        print(f"cuda.core is not timed: {error}", file=sys.stderr)
    else:
        document = json.loads(run.read_bytes())
        run.write_text(json.dumps(document | {"cuda_core": json.loads(finished.stdout)}, indent=2))
