"""Runs the gates that `lockstep init --adapter` writes, on the libraries that are installed under adapters/."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from external_test import ADAPTERS, PROGRAM

WORKLOADS = ["lock", "joint-lock", "stock", "limiter", "register", "queue"]
TRIALS = "8"


class Gate(unittest.TestCase):
    language: str
    stock_adapter: str
    dependencies: str
    pin: str  # Finds each library and its version in that file

    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))
        self.tests = self.root / "lockstep-tests"
        self.installed = ADAPTERS / self.language
        for workload in WORKLOADS:
            self.advice = self.shell(f"lockstep init {workload} --adapter {self.language} --ci none")

    def shell(self, command: str, status: int = 0) -> str:
        ran = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True, timeout=600,
                             env={**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
                                  "GITHUB_STEP_SUMMARY": os.devnull})
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)
        return ran.stdout

    def build(self) -> None:
        raise NotImplementedError

    def link(self, folder: str) -> None:
        if not (self.tests / folder).exists():
            (self.tests / folder).parent.mkdir(exist_ok=True)
            (self.tests / folder).symlink_to(self.installed / folder)

    def test_every_workload_passes_in_sim_until_it_is_broken(self) -> None:
        self.build()
        self.shell(f"lockstep run lockstep-tests --trials {TRIALS}")
        runs = json.loads((self.root / "lockstep-out/report.json").read_text())["runs"]
        self.assertEqual({run["recipe"]: run["mode"] for run in runs}, dict.fromkeys(WORKLOADS, "sim"))

        adapter = self.tests / self.stock_adapter
        adapter.write_text(adapter.read_text().replace("if left < wanted", "if left < 1"))
        self.build()
        self.assertIn("no-overdraft", self.shell("lockstep run lockstep-tests/stock.toml --trials 60 --fail-fast", 1))

    def test_it_pins_the_libraries_that_are_tested(self) -> None:
        written, tested = (set(re.findall(self.pin, (folder / self.dependencies).read_text()))
                           for folder in (self.tests, self.installed))
        self.assertTrue(written)
        self.assertLessEqual(written, tested)


class Node(Gate):
    language = "node"
    stock_adapter = "stock.js"
    dependencies = "package.json"
    pin = r'"\S+": "\d[^"]*"'

    def build(self) -> None:
        self.link("node_modules")


class Python(Gate):
    language = "python"
    stock_adapter = "stock_adapter.py"
    dependencies = "requirements.txt"
    pin = r"\S+==\S+"

    def build(self) -> None:
        self.link(".venv")


class Java(Gate):
    language = "java"
    stock_adapter = "src/main/java/gate/StockAdapter.java"
    dependencies = "pom.xml"
    pin = r"<artifactId>(?!lockstep)(.*)</artifactId>\s*<version>(.*)</version>"

    def build(self) -> None:
        self.link("target/dependency")
        self.shell("cd lockstep-tests && javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path -Werror -proc:none "
                   "-cp 'target/dependency/*' -d target/classes src/main/java/*/*.java")


class Go(Gate):
    language = "go"
    stock_adapter = "stock/main.go"
    dependencies = "go.mod"
    pin = r"\S+ v\d\S+"

    def build(self) -> None:
        self.shell(re.findall("Build it: (.*)", self.advice)[0])


del Gate  # Only its subclasses name a language.

if __name__ == "__main__":
    unittest.main()
