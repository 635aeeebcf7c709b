"""CPU time and peak memory at the usual size of a run, and at ten times its clients, keys, calls or trials.

The usual size in sim is 3 clients, 3 keys, 12 calls and 80 trials. In live it is 8 clients that never think or hold,
3 keys and 200 ms. The CPU time is that of lockstep and its server for each command that the recipe sent, less that of
the smallest run. The benchmark fails if that time doubles, or the memory grows more than tenfold.

One cost does grow faster than the work: in sim, each ttl-expiry lists all the server's keys, so that its pick
repeats.
"""

import argparse
import json
import os
import pathlib
import subprocess
import tempfile
from typing import NamedTuple

ROOT = pathlib.Path(__file__).resolve().parent.parent
# The workload of each scenario in bench/scenarios.
SCENARIOS = {"lock": "lock", "waiting": "lock", "stock": "stock", "limiter": "limiter", "register": "register",
             "queue": "queue"}
# In live, the calls grow with the milliseconds of load.
USUAL = {"sim": {"clients": 3, "keys": 3, "calls": 12, "trials": 80}, "live": {"clients": 8, "keys": 3, "calls": 200}}
# Beyond this many times the usual run's CPU time a command, or ten times its memory, the benchmark fails.
MOST_GROWTH = 2


class Cost(NamedTuple):
    commands: int
    cpu_seconds: float
    peak_mb: float


def settings_of(workload: str, mode: str, sizes: dict[str, int]) -> list[str]:
    settings = [f"clients={sizes['clients']}", f"{workload}.keys={sizes['keys']}"]
    if mode == "sim":
        return [*settings, f"calls={sizes['calls']}", f"trials={sizes['trials']}"]
    # Clients that mostly sleep or are frozen would leave little but the cost of waking up.
    settings += [f"duration={sizes['calls']}ms", "think=0s", "faults=script-flush"]
    return settings + {"lock": ["lock.hold=0s"], "queue": ["queue.hold=0s"]}.get(workload, [])


def cost_of(scenario: str, mode: str, sizes: dict[str, int], out: pathlib.Path) -> Cost:
    command = [str(ROOT / "build/bin/lockstep"), "run", str(ROOT / f"bench/scenarios/{scenario}.toml"),
               "--mode", mode, "--jobs", "1", "--out", str(out),
               *(f"--set={setting}" for setting in settings_of(SCENARIOS[scenario], mode, sizes))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        raise SystemExit(f"status {os.waitstatus_to_exitcode(status)} from: {' '.join(command)}")
    commands = json.loads((out / "report.json").read_text())["runs"][0]["commands"]
    return Cost(commands, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(scenario: str, mode: str, out: pathlib.Path) -> bool:
    """Prints a row for each size. False if a cost grew faster than the work."""
    usual = USUAL[mode]
    # Starting and reporting cost the same at any size, and would flatter the larger run.
    idle = cost_of(scenario, mode, usual | {"trials": 1, "calls": 1}, out)
    base = cost_of(scenario, mode, usual, out)

    def per_command_us(cost: Cost) -> float:
        return 1e6 * (cost.cpu_seconds - idle.cpu_seconds) / (cost.commands - idle.commands)

    def show(label: str, cost: Cost) -> bool:
        growth = per_command_us(cost) / per_command_us(base)
        fits = growth <= MOST_GROWTH and cost.peak_mb <= 10 * base.peak_mb
        print(f"{mode:4} {scenario:8} {label:11} {cost.commands:7} commands {per_command_us(cost):4.0f} us each "
              f"({growth:4.2f}x)  peak {cost.peak_mb:3.0f} MB{'' if fits else '  GROWS FASTER THAN THE WORK'}",
              flush=True)
        return fits

    fits = [show("usual", base)]
    for name, size in usual.items():
        # Trials that are larger can be fewer.
        fewer = {"trials": 24} if name in ("clients", "calls") else {}
        fits.append(show(f"10x {name}", cost_of(scenario, mode, usual | fewer | {name: 10 * size}, out)))
    return all(fits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=list(USUAL), default=list(USUAL))
    parser.add_argument("--scenarios", nargs="+", choices=list(SCENARIOS), default=list(SCENARIOS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        fits = [measure(scenario, mode, pathlib.Path(out)) for mode in options.modes for scenario in options.scenarios]
    raise SystemExit(0 if all(fits) else 1)


if __name__ == "__main__":
    main()
