"""What a run prints: a short pass that hides nothing, and a failure with only its own witnesses."""
import json
import re
import subprocess

from service_test import DEDUCT, SERVICE
from support import PROBE, SOURCE, ProgramTest

EXPIRING = """workload = "lock"
recipes = ["lock/set-nx"]
faults = ["ttl-expiry"]
trials = 20
require = ["default", "mutual-exclusion"]
"""
TOLERANT = EXPIRING + '[tolerate]\nlease-exclusion = "ttl-expiry"\nmutual-exclusion = "ttl-expiry"\n'
TWO_HOLDERS = "Known limit: two holders after ttl-expiry (mutual-exclusion, allowed by {})."
BRIEFLY = ("--duration", "200ms", "--set", "min_iterations=100", "--set", "min_injections=0")


class TerminalTest(ProgramTest):
    def said(self, *arguments, status=0):
        ran = self.lockstep(*arguments)
        self.assert_status(ran, status)
        return ran.stdout + ran.stderr

    def short_pass(self, *arguments):
        said = self.said(*arguments)
        self.assertLessEqual(len(said.splitlines()), 15, said)
        self.assertLessEqual(max(map(len, said.splitlines())), 200, said)
        self.assertNotIn("violated", said.lower())
        self.assertRegex(said, r"(?m)^PASS  .*\d calls, [\d,]+ faults?")
        return said


class Pass(TerminalTest):
    def test_every_starter_is_short_and_names_each_check_that_broke(self):
        for file in sorted(SOURCE.glob("scenarios/*.toml")):
            with self.subTest(file.stem):
                said = self.short_pass("run", file.stem, "--trials", "60")
                self.assertIn("not tested: ", said)
                for run in self.report()["runs"]:
                    for name, check in run["checks"].items():
                        if check["result"] == "violated":
                            self.assertIn(name, said)

    def test_many_recipes_and_many_scenarios_are_short_too(self):
        recipes = ["set-nx", "fenced", "watchdog", "polling", "blocking", "pubsub", "reentrant", "semaphore", "fair"]
        said = self.short_pass("run", "lock", "--trials", "20", *(f"--recipe=lock/{name}" for name in recipes))
        self.assertIn("9 runs in lock (sim, ", said)
        for number in range(12):
            self.write(f"many/{number}.toml", TOLERANT)
        self.write("many/live.toml", "workload = 'stock'\nrecipes = ['stock/lua']\nmode = 'live'\nduration = '200ms'\n"
                                     "min_iterations = 200\nfaults = [{ name = 'script-flush', nth = 5 }]")
        said = self.short_pass("run", "many")
        self.assertIn("240 trials", said)
        self.assertIn("after ttl-expiry in 12 runs (mutual-exclusion, allowed by many/0.toml:8 and 11 more)", said)

    def test_it_counts_what_was_tried_and_calls_a_refusal_refused(self):
        said = self.short_pass("run", "stock", "--recipe", "stock/lua", "--trials", "50")
        [run] = self.report()["runs"]
        self.assertIn(f"PASS  50 trials, {sum(run['calls'].values()):,} calls, {sum(run['faults'].values()):,} faults.",
                      said)
        self.assertRegex(said, rf"ok +refused +unknown.*\n.* {run['calls']['ok']:,} +{run['calls']['fail']:,} ")
        self.assertIn("not tested: resent orders: the recipe never reads `id`", said)
        self.assertIn("ok / refused / unknown", (self.folder / "lockstep-out/summary.md").read_text())

    def test_the_demo_shows_the_broken_lock(self):
        said = self.short_pass("run", "demo", "--trials", "200")
        self.assertRegex(said, r"(?s)^lock/get-then-del is broken, as expected: .*demo.toml:12.*DEL lock:0.*\nReplay: ")
        self.assertIn("two holders", said)

    def test_a_stall_is_named(self):
        self.write("s.toml", TOLERANT)
        self.said("run", "s.toml")
        report = self.report()
        check = report["runs"][0]["checks"]["mutual-exclusion"]
        check["tolerated_by"] = {"stall": check["tolerated"]}
        del check["allowed_by"]
        self.write("lockstep-out/report.json", json.dumps(report))
        self.assertIn("two holders after a stall of the machine (mutual-exclusion, a stall is always allowed)",
                      self.short_pass("report", "lockstep-out"))


class KnownLimits(TerminalTest):
    def test_a_file_a_flag_and_a_built_in_scenario_are_named(self):
        self.write("s.toml", TOLERANT)
        self.assertIn(TWO_HOLDERS.format("s.toml:8"), self.short_pass("run", "s.toml"))
        self.assertEqual(self.report()["runs"][0]["checks"]["lease-exclusion"]["allowed_by"], "s.toml:7")
        for form in ("summary.md", "junit.xml"):
            self.assertIn("two holders after ttl-expiry", (self.folder / "lockstep-out" / form).read_text())
        self.assertIn(TWO_HOLDERS.format("--set tolerate.mutual-exclusion"),
                      self.short_pass("run", "s.toml", "--set", "tolerate.mutual-exclusion=all"))
        said = self.short_pass("run", "lock", "--faults", "ttl-expiry", "--trials", "20")
        line = int(re.search(r"mutual-exclusion, allowed by lock.toml:(\d+)", said)[1])
        self.assertRegex((SOURCE / "scenarios/lock.toml").read_text().splitlines()[line - 1], "^mutual-exclusion =")

    def test_a_check_that_is_not_required_says_by_what(self):
        self.write("s.toml", "workload = 'lock'\nrecipes = ['lock/set-nx']\nfaults = 'overstay'\ntrials = 20")
        for flags, source in ((), "default"), (("--require", "progress"), "--require progress"):
            self.assertRegex(self.short_pass("run", "s.toml", *flags),
                             rf"Known limit: two holders.*\(mutual-exclusion, not required by {source}\)")

    def test_refusals_under_a_fault_are_allowed_by_default(self):
        self.write("mine.lua", """return { workload = "stock", deduct = function(c, order)
          local ok, left = pcall(c.eval, c, "if redis.call('GET', KEYS[1]) + 0 < ARGV[1] + 0 then return 0 end " ..
            "redis.call('DECRBY', KEYS[1], ARGV[1]) return 1", { order.key }, { order.quantity })
          return ok and left == 1
        end }""")
        self.write("s.toml", "workload = 'stock'\nfaults = [{ name = 'connection-kill', at = 'request' }]")
        said = self.short_pass("run", "s.toml", "--recipe", "./mine.lua", "--trials", "40")
        self.assertIn("Known limit: no-false-refusal breaks after connection-kill (allowed by default).", said)

    def test_a_baseline_is_named(self):
        self.write("s.toml", EXPIRING)
        self.said("run", "s.toml", "--out", "before", status=1)
        self.assertRegex(self.short_pass("run", "s.toml", "--baseline", "before"),
                         r"Known limit: two holders.*\(mutual-exclusion, allowed by --baseline\)")

    def test_shards_histories_and_reports_keep_the_fault_and_the_line(self):
        self.write("s.toml", TOLERANT)
        self.said("run", "s.toml", "--out", "whole")
        for part in "12":
            self.short_pass("run", "s.toml", "--shard", part + "/2", "--out", part)
        [whole] = self.report("whole")["runs"]
        for command in ("merge", "1", "2"), ("check", "whole/" + whole["history"]), ("report", "lockstep-out"):
            with self.subTest(command[0]):
                self.assertIn(TWO_HOLDERS.format("s.toml:8"), self.short_pass(*command))
                self.assertEqual(self.report()["runs"][0]["checks"]["mutual-exclusion"]["tolerated_by"],
                                 whole["checks"]["mutual-exclusion"]["tolerated_by"])
                self.assertIn("SET lock:0", self.said(*command, "--verbose"))

    def test_a_replay_that_passes_does_not_hide_two_holders(self):
        self.write("s.toml", "workload = 'lock'\nrecipes = ['lock/blind-del']\nfaults = 'overstay'\ntrials = 20")
        self.said("run", "s.toml", status=1)
        witness = self.report()["runs"][0]["checks"]["lease-exclusion"]["witness"]
        replay = ("replay", "lockstep-out/" + witness["replay"], "--recipe", "lock/set-nx")
        said = self.said(*replay)
        self.assertRegex(said, r"Known limit: two holders.*mutual-exclusion, not required")
        self.assertNotIn("violated", said.lower())
        self.assertIn("SET lock:0", self.said(*replay, "--verbose").partition("mutual-exclusion")[2])


class Failure(TerminalTest):
    def test_only_the_witnesses_that_fail_it_are_shown_unless_verbose(self):
        self.write("s.toml", EXPIRING + '[tolerate]\nmutual-exclusion = "ttl-expiry"')
        said = self.said("run", "s.toml", status=1)
        self.assertEqual(set(re.findall(r"Replay: .*\.lock-set-nx\.([a-z-]+)\.", said)), {"lease-exclusion"})
        self.assertRegex(said, r"\nFAIL  20 trials.* Violated: lease-exclusion\.\n")
        self.assertNotIn("Faults injected", said)
        said = self.said("run", "s.toml", "--verbose", status=1)
        self.assertRegex(said, r"(?s)Replay: \S+ \S+ \S+mutual-exclusion.*Faults injected: ttl-expiry \d")


class Load(TerminalTest):
    def test_a_load_test_has_its_tables(self):
        said = self.said("run", "stock", "--mode", "live", "--faults", "none", *BRIEFLY)
        self.assertRegex(said, r"(?s)p99.*throughput")
        self.assertIn("throughput", self.said("report", "lockstep-out"))

    def test_a_run_that_tries_its_faults_in_live_is_short(self):
        said = self.short_pass("run", "stock", "--mode", "live", "--faults", "connection-kill")
        self.assertRegex(said, r"p99.*\n +stock/lua deduct ")
        self.assertNotIn("sold-out", json.dumps(self.report()))

    def test_a_run_that_is_in_live_by_necessity_has_none(self):
        # Each restock takes far longer than the round before it.
        self.write("s.toml", "workload = 'stock'\nduration = '1s'\nmin_iterations = 100\nstock.initial = 4\n"
                             "verify = { command = 'true', reset = 'sleep 0.2' }")
        said = self.short_pass("run", "s.toml", "--adapter", PROBE)
        [run] = self.report()["runs"]
        self.assertGreater(run["load"]["restocking"], 0.1)
        self.assertNotIn("p99", said + self.said("check", "lockstep-out/" + run["history"], "--out", "again"))
        self.assertNotIn("sold-out", said)
        self.assertIn("p99", self.said("report", "lockstep-out", "--verbose"))
        self.assertIn("sold-out", self.said("run", "s.toml", "--adapter", PROBE, "--mode", "live"))

    def test_a_service_is_short(self):
        self.write("s.toml", 'workload = "stock"\n' + SERVICE + DEDUCT)
        self.assertIn("the scenario has no [verify]", self.short_pass("run", "s.toml", "--trials", "12"))


class SharedProcess(TerminalTest):
    def test_a_fault_counts_once(self):
        self.write("s.toml", "workload = 'stock'\nclients = 4\nclients_per_process = 4\nmode = 'live'\n"
                             "faults = [{ name = 'gc-pause', nth = 20, duration = '10ms' }]")
        self.said("run", "s.toml", "--adapter", PROBE, *BRIEFLY)
        [run] = self.report()["runs"]
        history = self.folder / "lockstep-out" / run["history"]
        events = subprocess.check_output(["zstdcat", history], text=True).splitlines()[1:-1]
        self.assertGreater(sum(json.loads(event).get("f") == "gc-pause" for event in events), 2)
        self.said("check", history, "--out", "again")
        for each in run, self.report("again")["runs"][0]:
            self.assertEqual(each["faults"], {"gc-pause": 1})
            self.assertEqual(each["load"]["recovery"]["gc-pause"]["faults"], 1)


class NamedAdapters(TerminalTest):
    def setUp(self):
        super().setUp()
        self.write("in/mine.sh", f"exec {PROBE}")
        self.write("in/s.toml", f"""workload = 'stock'
trials = 2
recipes = ['stock/lua', {{ name = 'mine', adapter = 'sh mine.sh' }}, {{ name = 'absent', adapter = 'false' }}]
{SERVICE}{DEDUCT}""")

    def test_recipe_picks_by_name(self):
        for names in ["mine"], ["service"], ["stock/watch", "mine"]:
            self.said("run", "in/s.toml", "--faults", "none", *(f"--recipe={name}" for name in names))
            self.assertEqual([run["recipe"] for run in self.report()["runs"]], names)

    def test_a_misspelt_name_gets_the_right_one(self):
        self.assertIn('did you mean "absent"', self.said("run", "in/s.toml", "--recipe", "absnet", status=2))
