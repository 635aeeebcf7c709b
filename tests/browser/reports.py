"""Real reports, each made once by the built program."""

import atexit
import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRATCH = Path(tempfile.mkdtemp(prefix="lockstep-reports-"))
atexit.register(shutil.rmtree, SCRATCH)

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>]]>/*{data}*/&amp;"

HOSTILE_RECIPE = r"""
local nasty = "%s\0\27[31m\255"
return {
  workload = "lock",
  summary = nasty,
  acquire = function(c, lock)
    c:call("ECHO", "<b>\255</b>")
    if c.id == 1 then return false, nasty end
    return c:call("SET", lock.key, lock.token, "PX", lock.ttl_ms)
  end,
  release = function(c, lock) c:call("DEL", lock.key) end,
  verify = function() return { nasty } end,
}
""" % MARKUP


@dataclass(frozen=True)
class Report:
    folder: Path

    @property
    def page(self):
        return self.folder / "report.html"

    @property
    def json(self):
        return json.loads((self.folder / "report.json").read_text(encoding="utf-8"))


def lockstep(*arguments, status):
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    done = subprocess.run([ROOT / "build/bin/lockstep", *arguments], cwd=SCRATCH, env=environment,
                          capture_output=True, text=True, errors="replace", timeout=600, check=False)
    if done.returncode != status:
        raise AssertionError(f"lockstep {arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def run(name, *arguments, status):
    lockstep("run", *arguments, "--out", SCRATCH / name, status=status)
    return Report(SCRATCH / name)


def written(name, text):
    (SCRATCH / name).write_text(text, encoding="utf-8")
    return SCRATCH / name


def lock_scenario(name, recipe, rest="trials = 20\n"):
    return written(f"{name}.toml", f'workload = "lock"\nrecipes = [{json.dumps(recipe)}]\n{rest}')


def redrawn(name, content):
    """The page that `lockstep report` draws from a report.json."""
    (SCRATCH / name).mkdir()
    written(f"{name}/report.json", json.dumps(content))
    lockstep("report", SCRATCH / name, status=0)
    return Report(SCRATCH / name)


def witnesses_in(content):
    checks = [check for run in content["runs"] for check in run["checks"].values() if "witness" in check]
    return [witness for check in checks for witness in [check["witness"], *check.get("other_witnesses", [])]]


@functools.cache
def stored(name):
    """From before witnesses had causes, and before checks said what tolerated them."""
    return redrawn(f"stored-{name}", Report(ROOT / "tests/stored/runs-1" / name).json)


@functools.cache
def passing():
    return run("passing", lock_scenario("sound", "lock/set-nx"), status=0)


@functools.cache
def failing():
    return run("it's failing", "demo", "--faults", "gc-pause", "--trials", "200", status=1)


@functools.cache
def tolerating():
    rest = 'trials = 30\nfaults = ["ttl-expiry"]\n[tolerate]\nlease-exclusion = ["ttl-expiry"]\n'
    return run("tolerating", lock_scenario("tolerating", "lock/set-nx", rest), status=0)


@functools.cache
def never_extended():
    written("stingy.lua", """return {
      workload = "lock",
      acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
      extend = function() return false end,
      release = function(c, lock) c:call("DEL", lock.key) end,
    }""")
    return run("never-extended", lock_scenario("stingy", "./stingy.lua"), status=1)


@functools.cache
def claimed_twice():
    popping = (ROOT / "lua/queue/pop.lua").read_text(encoding="utf-8")
    written("peek.lua", popping.replace('"RPOP", queue.key', '"LINDEX", queue.key, -1'))
    return run("claimed-twice", "queue", "--recipe", "./peek.lua", "--trials", "5", status=1)


def python_adapter(path):
    return shlex.join(["env", f"PYTHONPATH={ROOT / 'adapters/python'}", sys.executable, "-BS", str(ROOT / path)])


@functools.cache
def started_twice():
    return run("started-twice", "queue", "--adapter", python_adapter("tests/scripted/worker_queue.py"),
               "--set", "options.slip='short renewal'", "--fail-fast", "--jobs", "1", status=1)


@functools.cache
def inconclusive():
    written("never.lua", 'return { workload = "lock", acquire = function() end, release = function() end }')
    return run("inconclusive", lock_scenario("never", "./never.lua"), "--require", "lease-exclusion", status=3)


@functools.cache
def hostile():
    name = "<img src=x onerror=alert(1)>.lua"
    written(name, HOSTILE_RECIPE)
    keys = 'trials = 20\n[lock]\nkeys = 2\nkey = "</script><i>{n}"\n'
    return run("<u>hostile", lock_scenario("<h1>", f"./{name}", keys), status=1)


@functools.cache
def live():
    scenario = lock_scenario("live", "lock/plain-set", 'faults = ["gc-pause"]\n[gates]\nmin_throughput = 1e9\n')
    return run("live", scenario, "--mode", "live", "--duration", "2s", "--set", "min_iterations=100",
               "--clients", "12", status=1)


@functools.cache
def open_loop():
    keys = 'faults = [{ name = "gc-pause", nth = 1 }]\nwarmup = "200ms"\nrate = [200, 1e6]\nlock.hold = "2ms"\n'
    scenario = lock_scenario("open-loop", "lock/polling", keys)
    return run("open-loop", scenario, "--mode", "live", "--duration", "1s", status=0)


@functools.cache
def catalogue():
    # With so few trials some expected violations are missed, which fails the run.
    return run("catalogue", ROOT / "scenarios/catalogue", "--trials", "3", status=1)


@functools.cache
def against_baseline():
    return run("against-baseline", "demo", "--faults", "gc-pause", "--trials", "200",
               "--baseline", failing().folder / "report.json", status=0)


@functools.cache
def shard():
    return run("shard", lock_scenario("sound", "lock/set-nx"), "--shard", "2/3", status=0)


@functools.cache
def counted():
    return run("counted", "queue", "--trials", "5", "--set", "queue.max_redeliveries=0", status=1)


@functools.cache
def exhaustive():
    scenario = written("small.toml", 'workload = "lock"\nrecipes = ["lock/set-nx"]\nclients = 2\ncalls = 1\n')
    return run("exhaustive", scenario, "--exhaustive", "1", status=0)


@functools.cache
def comparison():
    name = "<img src=x onerror=alert(2)>.lua"
    written(name, (ROOT / "lua/stock/joint-lock.lua").read_text(encoding="utf-8"))
    lockstep("compare", "stock", "--recipe", name, "--recipe", "stock/lua", "--faults", "gc-pause,script-flush",
             "--trials", "100", "--repeats", "2", "--duration", "200ms", "--vary", "clients=2,8",
             "--set", "min_iterations=100", "--out", SCRATCH / "comparison", status=0)
    return Report(SCRATCH / "comparison")


@functools.cache
def comparison_by_rate():
    """Too few trials to show anything, and a rate that two clients who hold for 10 ms cannot keep."""
    lockstep("compare", "lock", "--faults", "overstay", "--trials", "3", "--repeats", "1", "--duration", "200ms",
             "--clients", "2", "--set", "compare.load.lock.keys=64", "--set", "compare.load.lock.hold=10ms",
             "--vary", "rate=10,5000", "--out", SCRATCH / "by-rate", status=3)
    return Report(SCRATCH / "by-rate")


@functools.cache
def jepsen():
    history = written("jepsen.log", '0 :invoke :write "<img src=x>"\n0 :ok :write nil\n'
                                    "1 :invoke :read nil\n2 :invoke :write 2\n1 :ok :read 3\n")
    lockstep("check", history, "--model", "cas-register", "--out", SCRATCH / "jepsen", status=1)
    return Report(SCRATCH / "jepsen")


ALL = [comparison, passing, failing, inconclusive, hostile, live, open_loop, catalogue, against_baseline, shard,
       counted, exhaustive, jepsen, tolerating, comparison_by_rate]
