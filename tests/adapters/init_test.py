"""Runs the gates that `lockstep init --adapter` writes."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from external_test import ADAPTERS, PROGRAM

WORKLOADS = ["lock", "joint-lock", "stock", "limiter", "register", "queue"]
# Most of a short run goes to starting processes and to shrinking what other faults are allowed to break.
SHORT = "--faults connection-kill --set clients=2 --jobs 1"


class Gate(unittest.TestCase):
    language: str
    stock_adapter: str

    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))
        self.tests = self.root / "lockstep-tests"
        for workload in WORKLOADS:
            self.advice = self.shell(f"lockstep init {workload} --adapter {self.language} --ci none")

    def shell(self, command: str, status: int = 0) -> str:
        ran = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True, timeout=600,
                             env={**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
                                  "GITHUB_STEP_SUMMARY": os.devnull})
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)
        return ran.stdout

    def build(self) -> None:
        self.shell(re.findall("Build it: (.*)", self.advice)[0])

    def borrow(self, libraries: str) -> None:
        """Stands in for a build that would only download."""
        if not (self.tests / libraries).exists():
            (self.tests / libraries).symlink_to(ADAPTERS / self.language / libraries)

    def test_every_workload_passes_in_sim_until_it_is_broken(self) -> None:
        self.build()
        self.shell(f"lockstep run lockstep-tests --trials 3 {SHORT}")
        runs = json.loads((self.root / "lockstep-out/report.json").read_text())["runs"]
        self.assertEqual({run["recipe"]: run["mode"] for run in runs}, dict.fromkeys(WORKLOADS, "sim"))

        adapter = self.tests / self.stock_adapter
        adapter.write_text(adapter.read_text().replace("if left < wanted", "if left < 1"))
        self.build()
        self.assertIn("no-overdraft", self.shell("lockstep run lockstep-tests/stock.toml --trials 60 --fail-fast", 1))


class Node(Gate):
    language = "node"
    stock_adapter = "stock.js"

    def build(self) -> None:
        self.borrow("node_modules")


class Python(Gate):
    language = "python"
    stock_adapter = "stock_adapter.py"

    def build(self) -> None:
        self.borrow(".venv")


class Java(Gate):
    language = "java"
    stock_adapter = "src/main/java/gate/StockAdapter.java"


class Go(Gate):
    language = "go"
    stock_adapter = "stock/main.go"


del Gate  # Only its subclasses name a language.

if __name__ == "__main__":
    unittest.main()
