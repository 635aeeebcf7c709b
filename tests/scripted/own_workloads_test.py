"""Workloads that are not shipped, each written from the manual alone, with a planted bug and its fix."""
from support import SOURCE, ProgramTest


class OwnWorkloads(ProgramTest):
    def test_each_catches_its_bug_with_a_short_witness_and_passes_its_fix(self):
        for name, check in ("leaderboard", "linearizable"), ("seats", "sold-once"), ("sessions", "linearizable"):
            with self.subTest(name):
                folder = SOURCE / "tests/scripted/workloads" / name
                scenario = folder / f"{name}.toml"
                self.assert_status(self.lockstep("run", scenario, "--trials", "150"), 0)
                ran = self.lockstep("run", scenario, "--recipe", folder / "broken.lua", "--trials", "60")
                self.assert_status(ran, 1)
                found = self.report()["runs"][0]["checks"][check]
                self.assertLessEqual(found["witness"]["commands"], 8)
                self.assertIn("rule", found)
                self.assert_status(self.lockstep("replay", "lockstep-out/" + found["witness"]["replay"]), 1)
