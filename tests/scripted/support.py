"""Runs the built program as a user does, from a folder of the test's own."""
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", SOURCE / "build")).resolve()
SANITIZED = "LOCKSTEP_SANITIZED" in os.environ
PROGRAM = Path(os.environ.get("LOCKSTEP_SANITIZED", BUILD)) / "bin" / "lockstep"
PROBE = shlex.join([sys.executable, "-S", str(SOURCE / "tests/program/adapters/probe.py")])

# A test's runs are no part of the CI job that runs the test.
os.environ.pop("GITHUB_STEP_SUMMARY", None)


def eventually(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


class ProgramTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="scratch-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def execute(self, *command, **options):
        defaults = dict(cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        return subprocess.run(command, **defaults | options)

    def lockstep(self, *arguments, **options):
        return self.execute(PROGRAM, *arguments, **options)

    def own_server(self):
        """The Unix socket of a server as a user would bring it."""
        path = self.folder / "socket"
        redis = subprocess.Popen(["redis-server", "--port", "0", "--unixsocket", path, "--save", ""],
                                 cwd=self.folder, stdout=subprocess.DEVNULL)
        self.addCleanup(redis.wait)
        self.addCleanup(redis.kill)
        self.assertTrue(eventually(path.exists))
        return path

    def assert_status(self, ran, status):
        self.assertEqual(ran.returncode, status, f"{ran.args}\n{ran.stdout}{ran.stderr}")

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def report(self, out="lockstep-out"):
        return json.loads((self.folder / out / "report.json").read_text())
