"""Trials a second of the shipped adapters in sim, with three processes on one core.

Each process runs five iterations on a lock with a 30 s TTL, under pauses and network faults, and a fourth probes at
the end. The server shares that core. The rate is that of 100 trials after the first, which takes the snapshots.
"""

import argparse
import json
import os
import pathlib
import shlex
import subprocess
import tempfile
from typing import NamedTuple

ROOT = pathlib.Path(__file__).resolve().parent.parent
ADAPTERS = ROOT / "adapters"


class Library(NamedTuple):
    command: list[str | pathlib.Path]
    least_rate: int


LIBRARIES = {
    "node": Library(["node", ADAPTERS / "node/redis-semaphore.js"], 8),
    "python": Library([ADAPTERS / "python/.venv/bin/python", ADAPTERS / "python/redis_py_lock.py"], 8),
    "java": Library([ADAPTERS / "java/run", "Locks"], 4),
    "go": Library([ADAPTERS / "go/bin/redsync"], 10),
}


def seconds_for(library: Library, trials: int) -> float:
    """Of the trials alone, with their snapshots."""
    with tempfile.TemporaryDirectory() as out:
        command = [str(ROOT / "build/bin/lockstep"), "run", str(ROOT / "bench/scenarios/adapter.toml"), "--adapter",
                   shlex.join(map(str, library.command)), "--trials", str(trials), "--jobs", "1", "--out", out]
        ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode not in (0, 1, 3):
            raise SystemExit(ran.stdout + ran.stderr)
        run = json.loads(pathlib.Path(out, "report.json").read_text())["runs"][0]
    if run["mode"] != "sim" or run["trials"] != trials:
        raise SystemExit(f"{run['trials']} trials ran, in {run['mode']}:\n{ran.stdout}")
    return float(run["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(LIBRARIES), help="node, python, java or go")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("language  trials/s  target  first trial")
    missed = []
    for language in arguments.languages:
        library = LIBRARIES[language]
        first = seconds_for(library, 1)
        rate = arguments.trials / (seconds_for(library, 1 + arguments.trials) - first)
        print(f"{language:8}  {rate:8.1f}  {library.least_rate:6}  {first:9.1f} s", flush=True)
        if rate < library.least_rate:
            missed.append(language)
    if missed:
        raise SystemExit(f"missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
