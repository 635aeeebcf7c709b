"""The service in examples/tickets, with its default settings."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from external_test import ADAPTERS, PROGRAM


class Tickets(unittest.TestCase):
    def run_it(self, status: int, *flags: str) -> str:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-"))) / "tickets"
        shutil.copytree(ADAPTERS.parent / "examples/tickets", folder, ignore=shutil.ignore_patterns("node_modules"))
        (folder / "node_modules").symlink_to(ADAPTERS / "node/node_modules")
        ran = subprocess.run([PROGRAM, "run", "tickets.toml", "--jobs", "1", *flags], cwd=folder, capture_output=True,
                             text=True)
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)
        self.assertEqual(json.loads((folder / "lockstep-out/report.json").read_text())["runs"][0]["mode"], "sim")
        return ran.stdout

    def test_the_sound_build_passes(self) -> None:
        self.run_it(0, "--trials", "30")

    def test_a_race_is_shown_with_its_orders_and_reads(self) -> None:
        printed = self.run_it(1, "--set", "service.env.BUG=same-seat", "--fail-fast")
        self.assertRegex(printed, r"(?s)order\d+ and order\d+ both have seat.*GET seats:.*GET seats:")

    def test_a_lost_ticket_is_shown_with_its_order(self) -> None:
        printed = self.run_it(1, "--set", "service.env.BUG=lost-ticket", "--fail-fast")
        self.assertRegex(printed, r"(?s)(order\d+) was confirmed, and has no ticket.*EXISTS seen:\1 +1")
