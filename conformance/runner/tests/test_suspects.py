"""Under a seeded fault, the largest cause names the faulty call among its first three.

Meson tries about one fault in 20. With FAULT_SAMPLE=1 in the environment this tries them all.
"""

import json
import os
import re
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

# Each run is the shard that holds a cell which catches the fault: an even sample of the suite.
SHARDS = 61


def lines(*arguments, **environment):
    done = subprocess.run(
        [os.environ["GRAPHLET_CTS"], *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout.splitlines()


def named_calls(fault, cells, out):
    verdict, *_, catcher = lines("faults", fault)[0].split()
    if verdict != "caught":
        return []
    lines(
        "run",
        f"--driver={os.environ['FAULTY_DRIVER']}",
        f"--shard={cells.index(catcher) % SHARDS + 1}/{SHARDS}",
        f"--out={out}",
        "--keep-going",
        "--max-reruns=0",
        "--timeout=30",
        GRAPHLET_FAULT=fault,
    )
    largest, *_ = json.loads((out / "results.json").read_text()).get("causes", [{"cause": ""}])
    calls = re.findall(r"\bcu[A-Z]\w*", " ".join([largest["cause"], *largest.get("suspects", [])]))
    return list(dict.fromkeys(calls))[:3]


def test_most_seeded_faults_are_traced_to_their_call(tmp_path):
    one_in = int(os.environ.get("FAULT_SAMPLE", "20"))
    faulty = {
        name: set(calls.split(","))
        for name, calls, *_ in map(str.split, lines("faults", "--list"))
        if zlib.crc32(name.encode()) % one_in == 0  # So that a new fault leaves the rest in place.
    }
    assert faulty
    cells = lines("list")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        named = pool.map(lambda fault: named_calls(fault, cells, tmp_path / fault), faulty)
    missed = {
        fault: calls
        for fault, calls in zip(faulty, named, strict=True)
        if faulty[fault].isdisjoint(calls)
    }
    print(f"Named the faulty call for {len(faulty) - len(missed)} of {len(faulty)} faults.", missed)
    assert len(missed) <= 0.2 * len(faulty)
