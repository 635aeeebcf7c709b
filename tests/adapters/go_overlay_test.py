"""Makes the Go overlay, and runs programs that were built with it, on the virtual clock and off it."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

from external_test import PROGRAM
from shims_test import ADAPTERS, HERE

GO = ADAPTERS / "go"
BUILT = Path(tempfile.gettempdir())


def go(*arguments: str | Path) -> str:
    return subprocess.check_output(["go", *arguments], cwd=GO, text=True).strip()


def setUpModule() -> None:
    global BUILT
    BUILT = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="scratch-")))
    go("build", "-o", BUILT / "overlay", "overlay/main.go")
    overlay = subprocess.check_output([BUILT / "overlay"], text=True).strip()
    go("build", "-overlay", overlay, "-o", BUILT / "probe", HERE / "go_probe.go")


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))


class Making(InFolder):
    def make(self, **toolchain: str) -> subprocess.CompletedProcess[str]:
        """A stand-in for `go env` reports these settings."""
        settings = json.loads(go("env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOOS", "GOARCH")) | toolchain
        (self.folder / "go").write_text(f"#!/bin/sh\necho {shlex.quote(json.dumps(settings))}\n")
        (self.folder / "go").chmod(0o755)
        return subprocess.run([BUILT / "overlay"], capture_output=True, text=True,
                              env={"PATH": str(self.folder), "XDG_CACHE_HOME": str(self.folder / "cache")})

    def replacements(self) -> dict[str, str]:
        return dict(json.loads(Path(self.make().stdout.strip()).read_text())["Replace"])

    def assert_refuses(self, text: str, **toolchain: str) -> None:
        ran = self.make(**toolchain)
        self.assertEqual((ran.returncode, ran.stdout), (2, ""))
        self.assertRegex(ran.stderr, text)

    def test_go_run_prints_the_same_path_inside_and_outside_a_module(self) -> None:
        outside = subprocess.check_output(["go", "run", GO / "overlay/main.go"], cwd=self.folder, text=True)
        self.assertEqual(outside, go("run", "overlay/main.go") + "\n")
        self.assertEqual(Path(outside.strip()).name, "overlay.json")

    def test_a_damaged_cache_is_mended(self) -> None:
        first, second, *_ = map(Path, self.replacements().values())
        whole = first.read_text(), second.read_text()
        first.unlink()
        second.write_text("")
        self.replacements()
        self.assertEqual((first.read_text(), second.read_text()), whole)

    def test_a_release_that_a_patch_does_not_fit_is_refused(self) -> None:
        root = self.folder / "goroot"
        for original in filter(Path.exists, map(Path, self.replacements())):
            copy = root / original.relative_to(go("env", "GOROOT"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
        self.assertEqual(self.make(GOROOT=str(root), GOVERSION="go1.99.0").returncode, 0)
        (root / "src/runtime/rand.go").write_text("package runtime\n")
        self.assert_refuses("does not apply to go1.99.0: runtime/rand.go", GOROOT=str(root), GOVERSION="go1.99.0")

    def test_other_toolchains_that_cannot_work_are_refused(self) -> None:
        self.assert_refuses("needs Go 1.26, and this is go1.25.3", GOVERSION="go1.25.3")
        self.assert_refuses("not linux/386", GOARCH="386")
        self.assert_refuses("module cache", GOMODCACHE="/modules", GOROOT="/modules/golang.org/toolchain")

    def test_a_cache_that_cannot_be_written_is_an_error(self) -> None:
        (self.folder / "cache").touch()
        self.assert_refuses("could not write the overlay")


class RealTime(unittest.TestCase):
    def test_without_its_pipe_from_lockstep_a_program_is_an_ordinary_one(self) -> None:
        name = f"scratch-{os.getpid()}"
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind("\0" + name)
        listener.listen()
        randoms = []
        for variable in [{}, {"LOCKSTEP_SCHEDULER": f"{name} 1 0 0"}, {"LOCKSTEP_SCHEDULER": "no such fields"}]:
            with subprocess.Popen([BUILT / "probe", "describes"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  text=True, env={"GOMAXPROCS": "3", **variable}) as probe:
                pid, now, processors, *drawn = probe.communicate(timeout=20)[0].split()
            self.assertEqual((int(pid), int(processors)), (probe.pid, 3))
            self.assertAlmostEqual(int(now), time.time(), delta=60)
            randoms += drawn
        self.assertEqual(len(set(randoms)), len(randoms))
