"""Real clients on an external server. Only the proxy knows its password, so one that goes round the proxy fails."""

import json
import os
import shlex
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Callable

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ADAPTERS = ROOT / "adapters"
PROGRAM = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve() / "bin/lockstep"
HOST = "127.0.0.2"
PASSWORD = "s3cret"

CLIENTS: dict[str, list[str | Path]] = {
    "rueidis": [ADAPTERS / "go/bin/clusterclient", "rueidis"],
    "go-redis": [ADAPTERS / "go/bin/clusterclient", "go-redis"],
    "ioredis": ["node", HERE / "cluster_client.js"],
    "redis-py": [ADAPTERS / "python/.venv/bin/python", "-B", HERE / "cluster_client.py"],
    "redisson": [ADAPTERS / "java/run", "Locks"],
}


class ExternalServer(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))

    def wait_until(self, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def reserve(self, port: int) -> int:
        """The kernel gives it to nobody else, but the server may share it."""
        holder = self.enterContext(socket.socket())
        holder.bind(("", port))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return int(holder.getsockname()[1])

    def start_server(self, *settings: str) -> int:
        port = self.reserve(0)
        server = self.enterContext(subprocess.Popen(
            ["redis-server", "--port", str(port), "--bind", HOST, "127.0.0.1", "--requirepass", PASSWORD, "--save", "",
             "--cluster-config-file", f"{port}.conf", *settings], cwd=self.folder, stdout=subprocess.DEVNULL))
        self.addCleanup(server.kill)
        self.wait_until(lambda: self.ask(port, "PING") == "PONG")
        return port

    def ask(self, port: int, *words: object) -> str:
        return subprocess.run(["redis-cli", "-h", HOST, "-p", str(port), *map(str, words)], capture_output=True,
                              text=True, env={**os.environ, "REDISCLI_AUTH": PASSWORD}).stdout.strip()

    def start_cluster(self, *settings: str) -> list[int]:
        buses = [self.reserve(0) for _ in range(2)]
        ports = [self.start_server("--cluster-enabled", "yes", "--cluster-port", str(bus), "--cluster-announce-ip",
                                   HOST, *settings) for bus in buses]
        self.ask(ports[0], "CLUSTER", "ADDSLOTSRANGE", 0, 8191)
        self.ask(ports[1], "CLUSTER", "ADDSLOTSRANGE", 8192, 16383)
        self.ask(ports[1], "CLUSTER", "MEET", HOST, ports[0], buses[0])
        self.wait_until(lambda: all("cluster_state:ok" in self.ask(port, "CLUSTER", "INFO") for port in ports))
        return ports

    def check_clients(self, ports: list[int], *names: str) -> None:
        recipes = ", ".join(f"{{ name = '{name}', adapter = {json.dumps(shlex.join(map(str, CLIENTS[name])))} }}"
                            for name in names)
        (self.folder / "test.toml").write_text(
            f"workload = 'lock'\nrecipes = [{recipes}]\nclients = 2\nclients_per_process = 2\nduration = '1ms'\n"
            "min_iterations = 30\nthink = '1ms'\ntimeout = '20s'\n[lock]\nttl = '5s'\nhold = '2ms'\n")
        ran = subprocess.run([PROGRAM, "run", "test.toml", "--redis", f"redis://{HOST}:{ports[0]}"],
                             cwd=self.folder, capture_output=True, text=True,
                             env={**os.environ, "LOCKSTEP_REDIS_PASSWORD": PASSWORD, "GITHUB_STEP_SUMMARY": os.devnull,
                                  "PYTHONPATH": str(ADAPTERS / "python")})
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        runs = json.loads((self.folder / "lockstep-out/report.json").read_text())["runs"]
        self.assertEqual({run["recipe"]: run["calls"]["info"] for run in runs}, dict.fromkeys(names, 0))
        for port in ports:
            self.assertEqual((self.ask(port, "DBSIZE"), self.ask(port, "ACL", "USERS")), ("0", "default"))

    def test_redisson_starts_although_its_probes_are_denied(self) -> None:
        self.check_clients([self.start_server()], "redisson")

    def test_clients_stay_behind_the_proxy_of_a_cluster_that_gives_addresses(self) -> None:
        self.check_clients(self.start_cluster(), *CLIENTS)

    def test_clients_stay_behind_the_proxy_of_a_cluster_that_gives_names(self) -> None:
        self.check_clients(self.start_cluster("--cluster-announce-hostname", "localhost",
                                              "--cluster-preferred-endpoint-type", "hostname"), *CLIENTS)


if __name__ == "__main__":
    unittest.main()
