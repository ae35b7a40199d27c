import json
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CONSUMER = SOURCE / "packaging/consumer"


def call(*command, cwd=None, **env):
    """Returns what the command printed. It must succeed."""
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | env, stdout=subprocess.PIPE, text=True
    )
    assert result.returncode == 0, result.stdout[-5000:]
    return result.stdout


def outcomes(report):
    assert (report / "index.html").exists()
    return [cell["outcome"] for cell in json.loads((report / "results.json").read_text())["cells"]]
