"""Adapters in sim: what a run does for them, their faults, and when they go to live."""
import json
import os
import shlex
import subprocess
import sys

from support import PROBE, SOURCE, ProgramTest

LOCK = shlex.join(["env", f"PYTHONPATH={SOURCE / 'adapters/python'}", sys.executable, "-BS",
                   str(SOURCE / "tests/scripted/async_lock.py")])
FRESH = {**os.environ, "LOCKSTEP_FRESH_PROCESSES": "1"}


class AdapterTest(ProgramTest):
    def run_adapter(self, status, scenario, *flags, command=LOCK, workload="lock", **options):
        self.write("test.toml", f"workload = '{workload}'\n{scenario}")
        self.ran = self.lockstep("run", "test.toml", "--adapter", command, "--history", "all", *flags, **options)
        self.assert_status(self.ran, status)
        return self.report()["runs"][0] if status != 2 else None

    def events(self, run, kind):
        lines = subprocess.check_output(["zstdcat", "-f", self.folder / "lockstep-out" / run["history"]], text=True)
        return [event | event["value"] for event in map(json.loads, lines.splitlines())
                if kind in (event.get("type"), event.get("f"))]

    def commands(self, run, name):
        return [event for event in self.events(run, "command") if event["words"][0] == name]


class Search(AdapterTest):
    BLIND = "trials = 20\nfaults = 'pauses'\noptions.blind = true\n"

    def test_a_bug_is_found_shrunk_replayed_and_kept_as_a_regression(self):
        run = self.run_adapter(1, self.BLIND)
        witness = run["checks"]["lease-exclusion"]["witness"]
        self.assertEqual(run["mode"], "sim")
        self.assertRegex(self.ran.stdout, r"lease-exclusion VIOLATED under \S+  \([345] commands, 1 fault\)")
        file = "lockstep-out/" + witness["replay"]
        replayed = self.lockstep("replay", file)
        self.assert_status(replayed, 1)
        self.assertIn(witness["summary"], replayed.stdout)
        self.assertNotIn("was recorded", replayed.stdout)
        stored = json.loads((self.folder / file).read_text())["adapter"]
        self.assertEqual((stored["command"], stored["runtime"][:9]), (LOCK, "Python 3."))

        other = self.lockstep("replay", file, "--adapter", PROBE)
        self.assert_status(other, 0)
        self.assertIn(f"This was recorded with `{LOCK}`", other.stdout)

        self.write("bug.json", (self.folder / file).read_bytes())
        kept = "trials = 2\nregressions = ['./bug.json']\n"
        self.assertIn("breaks again", str(self.run_adapter(1, kept + "options.blind = true")["notes"]))
        self.assertIn("does not break", str(self.run_adapter(0, kept)["notes"]))

    def test_a_second_cause_gets_a_witness_of_its_own(self):
        run = self.run_adapter(1, "trials = 5\ncalls = 6\nfaults = [{ name = 'ttl-expiry', chance = 0.5 }]")
        check = run["checks"]["lease-exclusion"]
        witnesses = [check["witness"], *check["other_witnesses"]]
        files = [self.folder / "lockstep-out" / witness["replay"] for witness in witnesses]
        steps = [{made["step"] for made in json.loads(file.read_text())["decisions"] if made["kind"] == "ttl-expiry"}
                 for file in files]
        self.assertNotEqual(*steps)
        self.assertEqual(self.ran.stdout.count("lease-exclusion VIOLATED under ttl-expiry"), 2)
        self.assert_status(self.lockstep("replay", "lockstep-out/" + check["other_witnesses"][0]["replay"]), 1)

    def test_the_digest_is_the_same_with_any_jobs_and_in_shards(self):
        scenario = "trials = 6\ncalls = 4\nfaults = 'client'\noptions = { wait = 'poll', closes = true }\n"
        digest = self.run_adapter(0, scenario, "--jobs", "1")["digest"]
        self.assertEqual(self.run_adapter(0, scenario, "--jobs", "3")["digest"], digest)
        for shard in "1", "2":
            self.assertIn(self.lockstep("run", "test.toml", "--adapter", LOCK, "--shard", f"{shard}/2",
                                        "--out", shard).returncode, (0, 3))
        self.assert_status(self.lockstep("merge", "1", "2"), 0)
        self.assertEqual(self.report()["runs"][0]["digest"], digest)

    def test_fresh_processes_give_the_same_verdicts(self):
        scenario = "trials = 2\ncalls = 3\nclients = 2\nfaults = [{ name = 'overstay', nth = 1, duration = '31s' }]\n"
        calls = self.run_adapter(0, scenario, command=PROBE)["calls"]
        self.assertEqual(self.run_adapter(0, scenario, command=PROBE, env=FRESH)["calls"], calls)

    def test_an_exhaustive_search_covers_its_depth(self):
        run = self.run_adapter(0, "clients = 2\ncalls = 1\nfaults = 'connection-kill'", "--exhaustive", "1")
        self.assertIn("with at most 1 unusual decision", str(run["notes"]))

    def test_one_that_does_not_repeat_is_reported(self):
        self.assertIn("does not repeat", str(self.run_adapter(0, "trials = 2\noptions.strays = true")["notes"]))

    def test_every_workload_runs(self):
        for workload in "stock", "limiter", "register":
            with self.subTest(workload):
                run = self.run_adapter(0, "trials = 4\nfaults = 'gc-pause'", command=PROBE, workload=workload)
                self.assertEqual((run["mode"], run["trials"]), ("sim", 4))


class Processes(AdapterTest):
    def test_no_two_processes_of_a_trial_share_an_identity(self):
        run = self.run_adapter(0, "trials = 1\nfaults = [{ name = 'client-crash', at = 'section', nth = 1 }]")
        tokens = {event["process"]: event["words"][2] for event in self.commands(run, "SET")}
        self.assertEqual(len(set(tokens.values())), 5)

    def test_an_init_that_writes_or_reads_anew_runs_in_each_process(self):
        for words in ["INCR", "ids"], ["EXISTS", "lock:0"]:
            with self.subTest(words[0]):
                run = self.run_adapter(0, "trials = 1\nfaults = [{ name = 'client-crash', at = 'section', nth = 1 }]\n"
                                          f"options.at_init = {words}")
                drawn = {event["words"][2].split(":")[1] for event in self.commands(run, "SET")}
                self.assertEqual(drawn, set("12345") if words[0] == "INCR" else {"0", "1"})

    def test_a_snapshot_keeps_what_its_connections_selected(self):
        scenario = "trials = 1\nclients = 1\ncalls = 1\noptions.sends = ['GET', 'x']\n"
        run = self.run_adapter(3, scenario, command=PROBE)
        self.assertEqual(self.commands(run, "HELLO"), [])
        run = self.run_adapter(0, "trials = 2\noptions = { database = 3, at_init = ['CLIENT', 'GETNAME'] }")
        self.assertEqual(run["checks"]["lease-exclusion"]["result"], "held")

    def test_each_command_of_a_shared_process_goes_to_its_call(self):
        run = self.run_adapter(0, "trials = 3\nclients = 4\nclients_per_process = 4\noptions.named = true")
        sent = self.commands(run, "SET")
        self.assertGreater(len(sent), 100)
        self.assertEqual([event for event in sent if not event["words"][2].endswith(f":{event['process']}")], [])

    def test_waiters_may_poll_block_or_subscribe(self):
        for way, name in ("poll", "SET"), ("block", "BLPOP"), ("subscribe", "SUBSCRIBE"):
            with self.subTest(way):
                run = self.run_adapter(0, f"trials = 3\ncalls = 4\nrequire = ['default', 'prompt-grant']\n"
                                          f"options.wait = '{way}'")
                self.assertGreater(len(self.commands(run, name)), 20)
                # A poll every millisecond would be 30,000 for each TTL.
                self.assertLess(run["commands"], 3000)

    def test_a_waiter_with_a_short_heartbeat_is_judged_at_full_speed(self):
        run = self.run_adapter(0, "trials = 3\ncalls = 4\nrequire = ['default', 'prompt-grant']\n"
                                  "options.wait = 'heartbeat'")
        self.assertEqual(run["checks"]["prompt-grant"]["result"], "held")

    def test_a_deadlock_that_slowed_polls_would_end_is_found(self):
        run = self.run_adapter(1, "trials = 60\nclients = 3\ncalls = 1\nvary = false\nrequire = ['prompt-grant']\n"
                                  "options.wait = 'yield'\nlock = { wait = '30s', hold = '5s' }", "--fail-fast")
        self.assertTrue(run["checks"]["prompt-grant"]["fails"])

    def test_one_that_counts_its_many_tries_does_not_hang(self):
        run = self.run_adapter(3, "trials = 1\nclients = 1\ncalls = 1\noptions.tries = 1500")
        self.assertEqual(run["checks"]["progress"]["result"], "held")

    def test_nor_does_one_that_counts_its_many_sleeps(self):
        run = self.run_adapter(0, "trials = 1\ncalls = 3\noptions.naps = 2000")
        self.assertEqual(run["checks"]["progress"]["result"], "held")


class Faults(AdapterTest):
    ALONE = "trials = 1\nclients = 1\ncalls = 1\n"

    def test_a_cancelled_request_does_not_run_unless_the_library_still_awaits_it(self):
        selector = "faults = [{ name = 'cancel', command = 'EVAL', at = 'request', nth = 1 }]\n"
        for option, runs in ("", 0), ("options.shield = true", 1):
            with self.subTest(option):
                run = self.run_adapter(3, self.ALONE + selector + option)
                cancelled = next(event for event in self.events(run, "info") if event["f"] == "release")
                self.assertEqual([event["call"] for event in self.commands(run, "EVAL")].count(cancelled["call"]), runs)

    def test_skew_moves_the_wall_clock(self):
        run = self.run_adapter(3, self.ALONE + "faults = [{ name = 'clock-skew', client = 1, duration = '-1h' }]\n"
                                               "options.tell_time = true", command=PROBE)
        self.assertIn("-3600", [event["words"][2] for event in self.commands(run, "SET")])

    def test_a_pause_stops_the_watchdog_and_an_overstay_does_not(self):
        for fault, renewals in ("overstay", 12), ("gc-pause", 0):
            with self.subTest(fault):
                run = self.run_adapter(3, self.ALONE + "options.watchdog = true\nlock.hold = '1s'\nfaults = [{ name = "
                                       f"'{fault}', at = 'section', nth = 1, duration = '90s' }}]", command=PROBE)
                self.assertEqual(len(self.events(run, "extended")), renewals)
                self.assertEqual(len(self.events(run, "lost")), 0 if renewals else 1)

    def test_a_hang_after_a_fault_violates_progress_in_both_worlds(self):
        selector = "faults = [{ name = 'connection-kill', command = 'EVAL', nth = 1 }]\noptions.hangs = true\n"
        live = "clients = 1\nduration = '10ms'\nmin_iterations = 3\ntimeout = '50ms'\nmin_injections = 0\n"
        for scenario in self.ALONE, live:
            with self.subTest(scenario):
                self.assertTrue(self.run_adapter(1, scenario + selector)["checks"]["progress"]["fails"])


class RealTime(AdapterTest):
    def test_what_only_live_has_makes_the_mode_live(self):
        for key in "min_iterations = 50\nduration = '1ms'", "rate = [{ rate = 200, duration = '300ms' }]":
            with self.subTest(key):
                self.assertEqual(self.run_adapter(0, key, command=PROBE)["mode"], "live")
        self.assertEqual(self.run_adapter(0, "", "--duration", "1s", "--trials", "5", command=PROBE)["mode"], "sim")

    def test_a_failure_that_sim_has_found_is_kept(self):
        scenario = ("trials = 20\nfaults = [{ name = 'overstay', chance = 0.5 }]\n"
                    "options = { blind = true, spawns_at = 't45' }")
        run = self.run_adapter(1, scenario)
        self.assertEqual(run["mode"], "sim")
        self.assertIn("stopped early: in the next trial the adapter starts another process", str(run["notes"]))

    def test_one_that_cannot_be_scheduled_falls_back_and_says_why(self):
        for command, option, why in [("env -u LD_PRELOAD " + PROBE, "", "reads its input without lockstep's scheduler"),
                                     (LOCK, "options.spawns_at = 't30'", "starts another process")]:
            with self.subTest(why):
                run = self.run_adapter(0, option, "--duration", "1s", command=command)
                self.assertEqual(run["mode"], "live")
                self.assertIn(f"runs in live, because it {why}", self.ran.stdout)
                self.assertIn(why, str(run["not_tested"]))
                self.assertNotIn("-2.jsonl", run["history"])
                for flags in ["--mode", "sim"], ["--shard", "1/2"]:
                    self.run_adapter(2, option, *flags, command=command)
                    self.assertIn(f"cannot run in sim, because it {why}", self.ran.stderr)
