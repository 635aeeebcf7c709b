"""Runs lockstep on adapters that use the shims, and reads what the report says of them."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import shims_test
from external_test import PROGRAM
from shims_test import ADAPTERS, HERE

Command = list[str | Path]

PYTHON: Command = [ADAPTERS / "python/.venv/bin/python", "-B"]
EXAMPLES: dict[str, Command] = {
    "node": ["node", ADAPTERS / "node/example.js"],
    "python": [*PYTHON, ADAPTERS / "python/example.py"],
    "go": [ADAPTERS / "go/bin/example"],
    "java": [ADAPTERS / "java/run", "Example"],
}
SHORT = """clients = 2
clients_per_process = 2
duration = '1ms'
think = '1ms'
min_iterations = 40
min_injections = 0
"""
# A profile lets lockstep vary the settings. This one has no fault that would make a run wait.
PROFILE = "faults = ['script-flush', 'clock-skew']\n"
LOCK = "workload = 'lock'\nfaults = ['./profile.toml']\n[lock]\nttl = '5s'\nhold = '2ms'\n"


class Runs(unittest.TestCase):
    def run_lockstep(self, command: Command, scenario: str, status: int, *flags: str) -> Any:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="scratch-")))
        adapter = json.dumps(shlex.join(map(str, command)))
        (self.folder / "profile.toml").write_text(PROFILE)
        (self.folder / "test.toml").write_text(f"recipes = [{{ adapter = {adapter} }}]\n{SHORT}{scenario}")
        ran = subprocess.run([PROGRAM, "run", "test.toml", *flags], cwd=self.folder, capture_output=True, text=True,
                             timeout=120, env={**os.environ, "GITHUB_STEP_SUMMARY": os.devnull,
                                               "PYTHONPATH": str(ADAPTERS / "python")})
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)
        return json.loads((self.folder / "lockstep-out/report.json").read_text())["runs"][0]

    def history(self, run: Any) -> str:
        return subprocess.check_output(["zstdcat", self.folder / "lockstep-out" / run["history"]], text=True)

    def assert_blames(self, run: Any, text: str) -> int:
        """Returns how many calls ended on the error."""
        self.assertTrue(run["checks"]["no-unexplained-error"]["fails"])
        [(error, count)] = run["errors"].items()
        self.assertRegex(error, text)
        self.assertEqual(count, run["calls"]["info"])
        return int(count)

    def test_each_example_gets_several_keys_and_only_go_escapes_clock_skew(self) -> None:
        for language, command in EXAMPLES.items():
            with self.subTest(language):
                run = self.run_lockstep(command, LOCK, 0)
                gaps = "\n".join(run["not_tested"])
                self.assertIn('"key":"lock:1"', self.history(run))
                self.assertNotIn("several keys", gaps)
                self.assertEqual("clock-skew: its clock cannot be set" in gaps, language == "go", gaps)

    def test_what_an_adapter_does_not_read_is_not_tested(self) -> None:
        run = self.run_lockstep([*PYTHON, HERE / "shop.py"], "workload = 'stock'\nfaults = ['./profile.toml']\n", 0)
        self.assertIn("several keys: the adapter's `reads` has no `key`", run["not_tested"])
        self.assertNotIn("stock:1", self.history(run))

    def test_a_mistake_in_each_language_is_one_that_is_never_tolerated(self) -> None:
        for shim, text in [(shims_test.Node, "^TypeError: "), (shims_test.Python, "^AttributeError: "),
                           (shims_test.Go, "^panic: runtime error: index"), (shims_test.Java, "NullPointerException")]:
            with self.subTest(shim.__name__):
                run = self.run_lockstep(shim.command, "workload = 'lock'\nsettle = '200ms'\nlock.key = 'mistake'\n", 1)
                self.assert_blames(run, text)
                self.assertIn("that no fault can cause", json.dumps(run))

    def test_a_script_error_in_some_calls_fails_without_kind_of(self) -> None:
        run = self.run_lockstep([*PYTHON, HERE / "shop.py"], "workload = 'stock'\noptions.slip = 'script'\n", 1,
                                "--faults", "none")
        count = self.assert_blames(run, "^ResponseError: .*user_script")
        self.assertAlmostEqual(count, sum(run["calls"].values()) / 4, delta=2)

    def test_a_name_error_in_refund_fails(self) -> None:
        run = self.run_lockstep([*PYTHON, HERE / "shop.py"],
                                "workload = 'stock'\nfaults = ['./profile.toml']\noptions.slip = 'refund'\n", 1,
                                "--set", "min_iterations=300")
        self.assertGreater(self.assert_blames(run, "^NameError: name 'conection' is not defined$"), 0)


if __name__ == "__main__":
    unittest.main()
