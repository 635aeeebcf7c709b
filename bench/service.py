"""Requests a second to a service that does nothing, from lockstep and from wrk.

They take turns for five rounds, in alternating order. Each gets a fresh nginx of one process, and has 50 connections
over TCP on loopback, no pipelining and one event loop. The result is the median of the rounds' ratios. lockstep
records and judges every call, and the benchmark fails unless all are served and rate-bound holds. The run itself is
inconclusive, since nginx sends Redis nothing.
"""

import argparse
import contextlib
import http.client
import json
import pathlib
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

from load import CONNECTIONS, LOCKSTEP, ROOT, output_of

FOLDER = ROOT / "bench/service"
TARGET = 0.5
PATIENCE_S = 30
INCONCLUSIVE = 3


def answers(port: int) -> bool:
    with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 1)) as link:
        link.request("GET", "/")
        return link.getresponse().status == 200
    return False


@contextlib.contextmanager
def endpoint(folder: pathlib.Path) -> Iterator[int]:
    """Starts nginx as the scenario does, and gives its port."""
    # Bound but not listening, so that no other program takes the port before nginx does.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        with subprocess.Popen(["sh", "nginx.sh", str(port), str(folder)], cwd=FOLDER) as nginx:
            try:
                deadline = time.monotonic() + PATIENCE_S
                while not answers(port):
                    if nginx.poll() is not None or time.monotonic() > deadline:
                        raise SystemExit("nginx did not start")
                    time.sleep(0.01)
                yield port
            finally:
                nginx.kill()


def wrk(seconds: int, folder: pathlib.Path) -> float:
    with endpoint(folder) as port:
        said = output_of("wrk", "--threads", 1, "--connections", CONNECTIONS, "--duration", f"{seconds}s",
                         f"http://127.0.0.1:{port}/limited/0")
    rate = re.search(r"Requests/sec: +([\d.]+)", said)
    if not rate or "Socket errors" in said or "Non-2xx" in said:
        raise SystemExit(f"not all of wrk's requests were served:\n{said}")
    return float(rate[1])


def lockstep(seconds: int, folder: pathlib.Path) -> float:
    ran = subprocess.run([LOCKSTEP, "run", FOLDER / "nothing.toml", "--clients", CONNECTIONS, "--jobs", "1",
                          "--duration", f"{seconds}s", "--out", folder / "out"], capture_output=True, text=True)
    # A service that sends Redis nothing cannot pass.
    if ran.returncode != INCONCLUSIVE:
        raise SystemExit(f"lockstep ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}")
    run = json.loads((folder / "out/report.json").read_text())["runs"][0]
    if run["calls"]["fail"] or run["calls"]["info"] or run["checks"]["rate-bound"]["result"] != "held":
        raise SystemExit(f"not all of lockstep's requests were served and judged:\n{ran.stdout}")
    return float(run["calls_per_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5, help="of each tool's run")
    options = parser.parse_args()
    rates: dict[str, list[float]] = {"lockstep": [], "wrk": []}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(options.rounds):
            for tool in (lockstep, wrk)[::1 if turn % 2 == 0 else -1]:
                rates[tool.__name__].append(tool(options.seconds, pathlib.Path(folder)))
    for name, values in rates.items():
        print(f"{name:8} {statistics.median(values):8.0f} requests/s  ({min(values):.0f} to {max(values):.0f})")
    # Of each round, since the machine's speed wanders.
    ratios = [ours / theirs for ours, theirs in zip(rates["lockstep"], rates["wrk"])]
    print(f"lockstep to wrk: {statistics.median(ratios):.2f}  ({min(ratios):.2f} to {max(ratios):.2f}); "
          f"the target is {TARGET}")


if __name__ == "__main__":
    main()
