"""A real PostgreSQL and a real ZooKeeper as a scenario's [servers]. adapters/promises has the runs that pass."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from external_test import ADAPTERS, PROGRAM


class OtherServers(unittest.TestCase):
    def lockstep(self, status: int, *arguments: str | Path) -> tuple[str, Any]:
        """Returns what it printed, and its report."""
        out = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-"))) / "out"
        ran = subprocess.run([PROGRAM, *arguments, "--jobs", "1", "--out", out], capture_output=True, text=True)
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)
        return ran.stdout, json.loads((out / "report.json").read_text())

    def test_a_transaction_that_is_sent_again_after_a_lost_commit_is_found(self) -> None:
        printed, report = self.lockstep(1, "run", ADAPTERS / "promises/psycopg-stock.toml",
                                        "--faults", "connection-kill", "--set", "options.records_orders=false")
        self.assertTrue(report["runs"][0]["checks"]["conservation"]["fails"])
        self.assertRegex(printed, r"connection-kill, the reply to request #\d+ to db is lost")

    def test_the_comparison_gives_zookeeper_no_credit_for_faults_of_redis(self) -> None:
        printed, report = self.lockstep(0, "compare", "compare/zookeeper", "--faults", "ttl-expiry", "--trials", "100",
                                        "--repeats", "1", "--duration", "500ms", "--set", "compare.load.warmup=0s",
                                        "--set", "min_iterations=20")
        self.assertIn("kazoo uses no Redis", printed)
        runs = [run for run in report["runs"] if run["recipe"] == "kazoo"]
        self.assertEqual([(run["mode"], run["faults"]) for run in runs], [("live", {})] * 2)
        self.assertEqual(runs[0]["verdict"], "pass")
        self.assertIn(("redis-py", "sim"), [(run["recipe"], run["mode"]) for run in report["runs"]])
