"""Runs the gates that `lockstep init --adapter` writes."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from external_test import ADAPTERS, PROGRAM

WORKLOADS = ["lock", "joint-lock", "read-write-lock", "leader-election", "stock", "limiter", "register", "queue"]
WORKLOADS += ["cache", "idempotency"]
# Most of a short run goes to starting processes and to shrinking what other faults are allowed to break.
SHORT = "--faults ./profile.toml --set clients=2 --set clients_per_process=2 --jobs 1"


class Gate(unittest.TestCase):
    language: str

    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))
        self.tests = self.root / "lockstep-tests"
        (self.root / "profile.toml").write_text("faults = ['connection-kill']\n")
        for workload in WORKLOADS:
            self.advice = self.shell(f"lockstep init {workload} --adapter {self.language} --ci none")

    def shell(self, command: str) -> str:
        ran = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True, timeout=600,
                             env={**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
                                  "GITHUB_STEP_SUMMARY": os.devnull})
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran.stdout

    def build(self) -> None:
        self.shell(re.findall("Build it: (.*)", self.advice)[0])

    def borrow(self, libraries: str) -> None:
        """Stands in for a build that would only download."""
        (self.tests / libraries).symlink_to(ADAPTERS / self.language / libraries)

    def test_every_workload_passes_in_sim(self) -> None:
        self.build()
        runs = []
        others = " ".join(f"lockstep-tests/{name}.toml" for name in WORKLOADS if name != "read-write-lock")
        # Few trials have a reader that comes late to a waiting writer, without which the run is inconclusive.
        for files, trials in (others, 3), ("lockstep-tests/read-write-lock.toml", 30):
            self.shell(f"lockstep run {files} {SHORT} --trials {trials}")
            runs += json.loads((self.root / "lockstep-out/report.json").read_text())["runs"]
        self.assertEqual({run["recipe"]: run["mode"] for run in runs}, dict.fromkeys(WORKLOADS, "sim"))


class Node(Gate):
    language = "node"

    def build(self) -> None:
        self.borrow("node_modules")


class Python(Gate):
    language = "python"

    def build(self) -> None:
        self.borrow(".venv")


class Java(Gate):
    language = "java"


class Go(Gate):
    language = "go"


del Gate  # Only its subclasses name a language.

if __name__ == "__main__":
    unittest.main()
