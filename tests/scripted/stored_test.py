"""What users have stored opens whole, and means what it meant."""
import json
import shutil

from support import SOURCE, ProgramTest


def judgement(run, names):
    checks = {name: (run["checks"][name]["result"], run["checks"][name].get("violations")) for name in names}
    return run["digest"], run["trials"], run["calls"], run["faults"], checks


class StoredRuns(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SOURCE / "tests/stored/runs-1", self.folder, dirs_exist_ok=True)

    def test_each_report_is_drawn_again_with_every_witness(self):
        for out in ("sim", "workloads", "live", "comparison"):
            with self.subTest(out):
                stored = (self.folder / out / "report.json").read_bytes()
                self.assert_status(self.lockstep("report", out), 0)
                self.assertEqual((self.folder / out / "report.json").read_bytes(), stored)
                page = (self.folder / out / "report.html").read_text()
                checks = [check for run in self.report(out)["runs"] for check in run["checks"].values()]
                summaries = [check["witness"]["summary"] for check in checks if "witness" in check]
                self.assertTrue(summaries)
                for summary in summaries:
                    self.assertTrue(json.dumps(summary)[1:-1] in page, summary)

    def test_each_history_is_judged_as_its_run_was(self):
        for out in ("sim", "workloads", "live"):
            for run in self.report(out)["runs"]:
                with self.subTest(run["history"]):
                    ran = self.lockstep("check", f"{out}/{run['history']}", "--out", "again")
                    self.assert_status(ran, {"pass": 0, "fail": 1, "inconclusive": 3}[run["verdict"]])
                    again = self.report("again")["runs"][0]
                    self.assertEqual(judgement(again, run["checks"]), judgement(run, run["checks"]))

    def test_a_history_with_every_kind_of_event_is_judged(self):
        ran = self.lockstep("check", SOURCE / "tests/stored/every-event-1.jsonl")
        self.assert_status(ran, 1)
        self.assertIn("Violated: no-unexplained-error.", ran.stdout)

    def test_each_replay_recurs(self):
        files = sorted([*self.folder.glob("*/replays/*.json"), *SOURCE.glob("tests/stored/scripts-1/*.json")])
        self.assertGreater(len(files), 15)
        for file in files:
            with self.subTest(file.name):
                ran = self.lockstep("replay", file)
                self.assert_status(ran, 1)
                # The advice that ended some summaries has a line of its own.
                facts = json.loads(file.read_text())["summary"].partition(" No lock with a TTL")[0]
                self.assertIn(facts, ran.stdout)

    def test_an_adapters_replay_recurs(self):
        file = SOURCE / "tests/stored/adapter-replay-1.json"
        ran = self.lockstep("replay", file, cwd=SOURCE)
        self.assert_status(ran, 1)
        self.assertIn(json.loads(file.read_text())["summary"], ran.stdout)

    def test_shards_merge_to_their_run(self):
        self.assert_status(self.lockstep("merge", "shard-1", "shard-2", "--out", "merged"), 1)
        merged, whole = self.report("merged")["runs"][0], self.report("sim")["runs"][0]
        self.assertEqual(judgement(merged, merged["checks"]), judgement(whole, whole["checks"]))

    def test_a_report_is_a_baseline_that_knows_its_failures(self):
        run = ["run", "lock", "--recipe", "lock/blind-del", "--faults", "overstay", "--trials", "4",
               "--require", "lease-exclusion"]
        self.assert_status(self.lockstep(*run), 1)
        self.assert_status(self.lockstep(*run, "--baseline", "sim/report.json"), 0)
