"""Commands a second in live, beside redis-benchmark and memtier_benchmark on one server; and a run's memory.

The three take turns over TCP on loopback, for five rounds in alternating order. Each has 50 connections, no
pipelining and one event loop, and sends SET NX PX to one key. lockstep also checks and writes its history. The rates
are the server's own counts, which lockstep's must equal. memtier_benchmark takes part if it is on PATH; the published
figure is of its commit 2f74d61.

The memory is the peak resident size, and an event's bytes are those of the compressed history.
"""

import argparse
import contextlib
import json
import os
import pathlib
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

ROOT = pathlib.Path(__file__).resolve().parent.parent
LOCKSTEP = ROOT / "build/bin/lockstep"
SCENARIO = ROOT / "bench/load/set-nx.toml"
CONNECTIONS = "50"


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


@contextlib.contextmanager
def server() -> Iterator[int]:
    """Runs a server on loopback, and gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not any("Ready to accept" in line for line in process.stdout or []):
                raise SystemExit("redis-server did not start")
            yield port
        finally:
            process.kill()


def sets_served(port: int) -> int:
    found = re.search(r"cmdstat_set:calls=(\d+)", output_of("redis-cli", "-p", port, "INFO", "commandstats"))
    return int(found[1]) if found else 0


def lockstep(port: int, seconds: int, out: pathlib.Path) -> None:
    before = sets_served(port)
    output_of(LOCKSTEP, "run", SCENARIO, "--redis", f"redis://127.0.0.1:{port}", "--clients", CONNECTIONS,
              "--duration", f"{seconds}s", "--out", out)
    counted = json.loads((out / "report.json").read_text())["runs"][0]["commands"]
    served = sets_served(port) - before
    if counted != served:
        raise SystemExit(f"lockstep counted {counted} commands, but the server {served}")


def redis_benchmark(port: int, seconds: int) -> None:
    # It takes a count and no duration.
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(["redis-benchmark", "-p", str(port), "-c", CONNECTIONS, "-n", "2000000000", "-q",
                        "SET", "limiter:0", "r123456", "NX", "PX", "500"],
                       timeout=seconds, stdout=subprocess.DEVNULL, check=True)


def memtier(port: int, seconds: int) -> None:
    output_of("memtier_benchmark", "-s", "127.0.0.1", "-p", port, "-t", 1, "-c", CONNECTIONS, "--test-time", seconds,
              "--hide-histogram", "--command", "SET limiter:0 r123456 NX PX 500")


def rate_of(load: Callable[[], None], port: int, seconds: int) -> float:
    """By the server's own count, over the seconds of load; a tool's start-up counts against it."""
    before = sets_served(port)
    load()
    return (sets_served(port) - before) / seconds


def race(rounds: int, seconds: int, out: pathlib.Path) -> None:
    with server() as port:
        tools = {"lockstep": lambda: lockstep(port, seconds, out),
                 "redis-benchmark": lambda: redis_benchmark(port, seconds)}
        if shutil.which("memtier_benchmark"):
            tools["memtier_benchmark"] = lambda: memtier(port, seconds)
        else:
            print("memtier_benchmark is not on PATH, so it is left out")
        rates: dict[str, list[float]] = {name: [] for name in tools}
        for turn in range(rounds):
            for name in list(tools)[::1 if turn % 2 == 0 else -1]:
                rates[name].append(rate_of(tools[name], port, seconds))
    medians = {name: statistics.median(values) for name, values in rates.items()}
    for name, values in rates.items():
        print(f"{name:18} {medians[name]:8.0f} commands/s  ({min(values):.0f} to {max(values):.0f})")
    ours = medians.pop("lockstep")
    print(f"lockstep to the faster peer: {ours / max(medians.values()):.2f}")


def footprint(label: str, out: pathlib.Path, *arguments: str) -> None:
    started = time.monotonic()
    with subprocess.Popen([str(LOCKSTEP), "run", *arguments, "--mode", "live", "--out", str(out)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        raise SystemExit(f"{label}: lockstep ended with {os.waitstatus_to_exitcode(status)}")
    elapsed = time.monotonic() - started
    run = json.loads((out / "report.json").read_text())["runs"][0]
    history = out / run["history"]
    with subprocess.Popen(["zstdcat", str(history)], stdout=subprocess.PIPE) as unpacker:
        events = sum(1 for _ in unpacker.stdout or []) - 1
    print(f"{label:26} {run['verdict']:12} {elapsed:5.0f} s {events:10} events "
          f"{history.stat().st_size / events:5.1f} bytes each  peak {usage.ru_maxrss / 1024:4.0f} MB", flush=True)


def footprints(seconds: int, out: pathlib.Path) -> None:
    for length in (seconds, 10 * seconds):
        duration = ("--duration", f"{length}s")
        footprint(f"SET NX PX, {length} s", out, str(SCENARIO), *duration)
        footprint(f"stock with faults, {length} s", out, "stock", "--recipe", "stock/flash-sale", "--clients", "50",
                  "--set", "think=0s", "--set", "stock.initial=1000", *duration)
    footprint("10,000 clients", out, str(SCENARIO), "--clients", "10000", "--set", "limiter.keys=10000",
              "--set", "limiter.window=5s", "--set", "timeout=10s", "--duration", f"{seconds}s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "memory"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5, help="of each tool's run; for memory, of the short run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "load":
            race(options.rounds, options.seconds, pathlib.Path(folder))
        else:
            footprints(options.seconds, pathlib.Path(folder))


if __name__ == "__main__":
    main()
