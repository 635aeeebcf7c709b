"""Makes the Go overlay, and runs programs that were built with it, on the virtual clock and off it."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from external_test import PROGRAM
from shims_test import ADAPTERS, HERE

GO = ADAPTERS / "go"
BUILT = Path(tempfile.gettempdir())
SHORT = "workload = 'lock'\nclients = 2\n"
NO_FAULTS = "faults = []\ntrials = 3\n"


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


class VirtualTime(InFolder):
    def lockstep(self, command: list[str | Path], scenario: str, *flags: str) -> subprocess.CompletedProcess[str]:
        adapter = json.dumps(shlex.join(map(str, command)))
        (self.folder / "test.toml").write_text(f"recipes = [{{ adapter = {adapter} }}]\n{SHORT}{scenario}")
        return subprocess.run([PROGRAM, "run", "test.toml", *flags], cwd=self.folder, capture_output=True, text=True,
                              timeout=120, env={**os.environ, "GITHUB_STEP_SUMMARY": os.devnull})

    def passing_run(self, command: list[str | Path], scenario: str, *flags: str) -> Any:
        ran = self.lockstep(command, scenario, *flags)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return json.loads((self.folder / "lockstep-out/report.json").read_text())["runs"][0]

    def history(self, run: Any) -> str:
        return subprocess.check_output(["zstdcat", self.folder / "lockstep-out" / run["history"]], text=True)

    def test_the_runtime_keeps_the_probes_promises(self) -> None:
        self.assertEqual(self.passing_run([BUILT / "probe", "checks"], NO_FAULTS)["mode"], "sim")

    def test_all_that_go_leaves_to_chance_repeats_with_any_jobs_and_environment(self) -> None:
        probe: list[str | Path] = [BUILT / "probe", "observes"]
        scenario = NO_FAULTS + "calls = 12\n"
        first = self.passing_run(probe, scenario, "--jobs", "1")
        history = self.history(first)
        self.assertRegex(history, r"finalized=[1-9]", "no garbage was collected")
        for field in ["pid", "wall", "crypto", "math", "map", "select", "race"]:
            with self.subTest(field):
                self.assertGreater(len(set(re.findall(rf"\b{field}=(\w+|\[[\d ]+\])", history))), 1)
        with mock.patch.dict(os.environ, {f"UNUSED_{i}": "x" * i for i in range(100)}, GOMAXPROCS="8"):
            self.assertEqual(self.passing_run(probe, scenario, "--jobs", "3")["digest"], first["digest"])

    def test_skew_moves_the_wall_clock(self) -> None:
        run = self.passing_run([BUILT / "probe", "observes"], "faults = ['clock-skew']\ntrials = 5\ncalls = 1\n")
        offsets = set()
        for line in self.history(run).splitlines():
            event = json.loads(line)
            if "epoch_ms" in event:
                epoch = event["epoch_ms"] * 10**6
            elif wall := re.search(r"wall=(\d+)", line):
                offsets.add(round((int(wall[1]) - epoch - event["value"]["sent"]) / 10**9))
        self.assertIn(0, offsets)
        self.assertGreater(len(offsets), 1)

    def test_redsync_repeats_on_independent_nodes_under_skew_cancels_and_crashes(self) -> None:
        faults = ["cancel", "client-crash", "clock-skew"]
        scenario = f"topology = 'independent'\nnodes = 3\nfaults = {faults}\n"
        first, second = (self.passing_run([GO / "bin/redsync"], scenario, "--jobs", jobs, "--trials", "20")
                         for jobs in "12")
        self.assertEqual((first["mode"], first["digest"]), ("sim", second["digest"]))
        self.assertEqual(sorted(first["faults"]), faults)

    def test_what_cannot_be_scheduled_is_named(self) -> None:
        address = "127.0.0.1:%d" % self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        for arguments, text in [(["connects", address], f"connects to {address}"),
                                (["spawns"], "starts another process")]:
            with self.subTest(text):
                ran = self.lockstep([BUILT / "probe", *arguments], NO_FAULTS, "--mode", "sim")
                self.assertEqual(ran.returncode, 2)
                self.assertIn(text, ran.stderr)

    def test_a_stock_program_runs_in_live_and_is_told_of_the_overlay(self) -> None:
        go("build", "-o", self.folder / "stock", HERE / "go_probe.go")
        run = self.passing_run([self.folder / "stock", "locks"], NO_FAULTS + "lock.ttl = '200ms'\n")
        self.assertEqual(run["mode"], "live")
        self.assertIn("go-overlay", " ".join(run["not_tested"]))
