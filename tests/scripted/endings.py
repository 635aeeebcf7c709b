"""For tests of how a run ends: they begin with an earlier report in the folder, and watch every process."""
import contextlib
import ctypes
import os
import signal
import subprocess
from pathlib import Path

from support import PROGRAM, ProgramTest, eventually

FORMS = {"report.json", "report.html", "junit.xml", "summary.md"}
EARLIER = "no report was written; the one in lockstep-out is from an earlier run"

# It lets everybody in, so that every run has a violation, and files of the same names as any other's.
RECIPE = """return { workload = "lock", release = function() end,
  acquire = function(c, lock)
    if c.options.tell and lock.token == "t5" then print("at work") end
    for _ = 1, c.options.spin or 0 do end
    return c:call("SET", lock.key, lock.token)
  end }"""
RUN = ("run", "test.toml", "--jobs", "1")
SHORT = (*RUN, "--trials", "2")
LONG = (*RUN, "--seed", "2", "--set", "options.tell=true", "--trials", "100000000")
LIVE = (*RUN, "--set", "options.tell=true", "--mode", "live", "--duration", "10m")

# Orphans become our children, so that none can go unseen.
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(parent):
    """The name of each, by its pid."""
    found = {}
    for children in Path(f"/proc/{parent}").glob("task/*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, children.read_text().split()):
                found |= {child: Path(f"/proc/{child}/comm").read_text().strip()} | descendants(child)
    return found


def no_child_is_left():
    try:
        while os.waitpid(-1, os.WNOHANG)[0] != 0:
            pass
    except ChildProcessError:
        return True
    return False


class EndingTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.end_strays)
        self.out = self.folder / "lockstep-out"
        (self.folder / "tmp").mkdir()
        self.environment = os.environ | {"TMPDIR": str(self.folder / "tmp")}
        self.write("mine.lua", RECIPE)
        self.write("test.toml", "workload = 'lock'\nrecipes = ['./mine.lua']\ncalls = 3\n")
        self.assert_status(self.lockstep(*SHORT), 1)
        self.earlier = self.files()

    @staticmethod
    def end_strays():
        for stray in descendants(os.getpid()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(stray, signal.SIGKILL)
        eventually(no_child_is_left)

    def files(self, out=None):
        """The content of each file that a report consists of, or could be taken to."""
        out = out or self.out
        paths = [*out.glob("*.*"), *out.glob("histories/*"), *out.glob("replays/*")]
        return {str(path.relative_to(out)): path.read_bytes() for path in paths
                if path.is_file() and path.suffix != ".lockstep-part"}

    def server(self, script):
        """The flag for a server that first runs this shell script."""
        self.write("server", f'#!/bin/sh\n{script}\nexec redis-server "$@"\n').chmod(0o700)
        return "--server", "./server"

    def start(self, *arguments, launcher=(), **options):
        with open(self.folder / "said", "w") as said:
            defaults = dict(cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
            return subprocess.Popen([*launcher, PROGRAM, *arguments], **defaults | options)

    def said(self):
        return (self.folder / "said").read_text(errors="replace")

    def wait_for(self, process, condition):
        eventually(lambda: condition() or process.poll() is not None)
        self.assertTrue(condition(), self.said())
        return process

    def start_working(self, *arguments, **options):
        return self.wait_for(self.start(*arguments, **options), lambda: "at work" in self.said())

    def assert_ends(self, process, status, *messages):
        """With that status, or by minus that signal, and with nothing left behind."""
        self.assertEqual(process.wait(120), status, self.said())
        for message in messages:
            self.assertIn(message, self.said())
        self.assertNotIn("internal error", self.said())
        self.assertTrue(eventually(no_child_is_left), descendants(os.getpid()))
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def assert_earlier_report_is_whole(self):
        now = self.files()
        self.assertEqual([name for name in now | self.earlier if now.get(name) != self.earlier.get(name)], [])

    def assert_no_litter(self):
        self.assertEqual(set(os.listdir(self.out)), FORMS | {"histories", "replays"})
        self.assertEqual(list(self.out.rglob("*.lockstep-part")), [])
