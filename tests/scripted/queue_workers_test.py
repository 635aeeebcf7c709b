"""The starter `queue` on a library that calls the worker, and the counts and bounds of any queue."""
import json
import shlex
import sys

from support import SOURCE, ProgramTest

WORKER = shlex.join(["env", f"PYTHONPATH={SOURCE / 'adapters/python'}", sys.executable, "-BS",
                     str(SOURCE / "tests/scripted/worker_queue.py")])
SMALL = "--set clients=2 --set calls=3 --set settle=60s --jobs 1".split()
LIVE = "--mode live --duration 1s --set min_injections=0 --set min_iterations=20 --set queue.ttl=400ms".split()

# It answers `consume`, and then prints the line that it was started with.
SAYS = """import json, sys
for line in sys.stdin:
    call = json.loads(line)
    print(json.dumps({"id": call["id"], "type": "ok", "functions": sys.argv[1].split()}), flush=True)
    if call["op"] != "init":
        print(sys.argv[2], flush=True)
"""


class QueueTest(ProgramTest):
    def run_worker(self, *flags, **options):
        settings = [word for name, value in options.items() for word in ("--set", f"options.{name}={value!r}")]
        return self.lockstep("run", "queue", "--adapter", WORKER, *settings, *flags)

    def only_run(self, out="lockstep-out"):
        [run] = self.report(out)["runs"]
        return run

    def assert_fails(self, ran, check, text):
        self.assert_status(ran, 1)
        found = self.only_run()["checks"][check]
        self.assertTrue(found["fails"], ran.stdout)
        self.assertIn(text, found["witness"]["summary"])
        return found["witness"]

    def assert_history_is_judged_alike(self, status):
        run = self.only_run()
        self.assert_status(self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again"), status)
        again = self.only_run("again")
        self.assertEqual(again["counts"], run["counts"])
        self.assertEqual(*({name: check["result"] for name, check in each["checks"].items()} for each in (run, again)))


class Workers(QueueTest):
    def test_a_sound_queue_passes_with_faults_during_its_work(self):
        ran = self.run_worker("--trials", "10", "--jobs", "1")
        self.assert_status(ran, 0)
        run = self.only_run()
        self.assertEqual(run["mode"], "sim")
        for fault in "overstay", "gc-pause", "client-crash":
            self.assertGreater(run["faults"][fault], 0)
        self.assertGreater(run["counts"]["tasks_finished_twice"], 0)
        self.assertIn(f"redeliveries {run['counts']['redeliveries']}", ran.stdout)
        self.assert_history_is_judged_alike(0)

    def test_the_default_settings_catch_a_renewal_that_does_not_last(self):
        ran = self.run_worker("--fail-fast", "--jobs", "1", slip="short renewal")
        witness = self.assert_fails(ran, "single-claim", "was still working on it")
        self.assertLess(len(witness["story"]), 20)
        self.assertRegex(ran.stdout, r"(?s)reports task(\d+) started.*reports task\1 renewed.*reports task\1 started")
        replayed = self.lockstep("replay", f"lockstep-out/{witness['replay']}")
        self.assert_status(replayed, 1)
        self.assertIn(witness["summary"], " ".join(replayed.stdout.split()))
        self.assert_history_is_judged_alike(1)

    def test_each_slip_fails_its_check(self):
        for slip, faults, check, text in [
            ("early ack", "client-crash", "no-lost-task", "without its being finished"),
            ("no ack", "none", "single-claim", "and there was no fault"),
            ("no start", "none", "single-claim", "but was not working on it"),
        ]:
            with self.subTest(slip):
                ran = self.run_worker("--fail-fast", "--faults", faults, *SMALL, slip=slip)
                self.assert_fails(ran, check, text)

    def test_a_worker_that_starts_nothing_does_not_pass(self):
        flags = "--trials", "2", "--faults", "none", *SMALL
        self.assert_fails(self.run_worker(*flags, slip="idle"), "no-lost-task", "Nobody ever received it")
        self.assert_status(self.run_worker(*flags, "--require", "single-claim", slip="idle"), 3)

    def test_an_adapter_that_would_hide_an_overlap_does_not_pass(self):
        for slip, text in ("impatient", "must wait for the reply"), ("lease from now", "counts from the `consume`"):
            with self.subTest(slip):
                self.assert_status(self.run_worker("--trials", "2", "--faults", "none", *SMALL, slip=slip), 3)
                self.assertIn(text, " ".join(self.only_run()["reasons"]))

    def test_a_dead_task_is_counted_if_it_is_reported_and_lost_if_not(self):
        flags = "--trials", "5", "--set", 'faults=[{name="client-crash", at="section", chance=0.3}]', *SMALL
        self.assert_status(self.run_worker(*flags, most_deliveries=1), 0)
        self.assertGreater(self.only_run()["counts"]["dead_tasks"], 0)
        ran = self.run_worker(*flags, "--set", "queue.max_dead=0", most_deliveries=1)
        self.assert_fails(ran, "task-bounds", "was given up")
        self.assert_history_is_judged_alike(1)
        ran = self.run_worker(*flags, most_deliveries=1, slip="silent death")
        self.assert_fails(ran, "no-lost-task", "without its being finished")

    def test_live_tells_a_sound_queue_from_a_broken_one(self):
        flags = *LIVE, "--set", "clients=3", "--set", "settle=5s"
        self.assert_status(self.run_worker(*flags, "--faults", "none"), 0)
        self.assertGreater(self.only_run()["load"]["successes_per_s"], 0)
        ran = self.run_worker(*flags, "--faults", "none", slip="short lease")
        witness = self.assert_fails(ran, "single-claim", "started on")
        # The first worker may finish between the second one's taking the task and its report of that.
        self.assertRegex(witness["summary"], "was still working on it|had finished it at .*, well within its lease")

    def test_a_bad_event_is_an_error_that_says_why(self):
        self.write("says.py", SAYS)
        started = {"event": "started", "call": 2, "task": "task1", "lease_ms": 1}
        for functions, change, text in [
            ("consume", {"task": "job"}, 'whose "task" is none that a put was given'),
            ("consume", {"task": None}, 'which has no "task"'),
            ("consume", {"call": None}, 'which has no "call"'),
            ("consume", {"call": 77}, "which neither started a worker nor is in flight"),
            ("consume", {"lease_ms": None}, 'which has no "lease_ms"'),
            ("consume", {"event": "startd"}, 'did you mean "started"'),
            ("consume claim", {}, "has no operation that starts a worker"),
        ]:
            with self.subTest(text):
                adapter = shlex.join([sys.executable, "-S", "says.py", functions, json.dumps(started | change)])
                ran = self.lockstep("run", "queue", "--adapter", adapter, "--trials", "1")
                self.assert_status(ran, 2)
                self.assertIn(text, " ".join(ran.stderr.split()))


class Bounds(QueueTest):
    def test_a_queue_that_claims_is_counted_and_bounded_whatever_is_required(self):
        flags = "run", "queue", "--trials", "30", "--require", "no-lost-task"
        self.assert_status(self.lockstep(*flags), 0)
        self.assertGreater(self.only_run()["counts"]["redeliveries"], 0)
        self.assert_status(self.lockstep(*flags, "--set", "queue.max_redeliveries=0", "--faults", "none"), 0)
        ran = self.lockstep(*flags, "--set", "queue.max_redeliveries=0")
        witness = self.assert_fails(ran, "task-bounds", "was delivered 2 times, but queue.max_redeliveries is 0")
        self.assert_history_is_judged_alike(1)
        self.assert_status(self.lockstep("replay", f"lockstep-out/{witness['replay']}"), 1)

    def test_the_counts_of_shards_add_up(self):
        flags = "run", "queue", "--trials", "30"
        self.assert_status(self.lockstep(*flags), 0)
        for shard in "1", "2":
            self.lockstep(*flags, "--shard", f"{shard}/2", "--out", shard)
        self.assert_status(self.lockstep("merge", "1", "2", "--out", "merged"), 0)
        self.assertEqual(self.only_run("merged")["counts"], self.only_run()["counts"])

    def test_a_bound_cannot_be_negative(self):
        ran = self.lockstep("run", "queue", "--set", "queue.max_dead=-1")
        self.assert_status(ran, 2)
        self.assertIn("queue.max_dead", ran.stderr)

    def test_a_recipe_may_have_a_helper_named_like_the_workers_operation(self):
        recipe = (SOURCE / "lua/queue/reclaim.lua").read_text()
        for name in "consume", "consumer":
            self.write("mine.lua", recipe.replace('workload = "queue",', f'workload = "queue", {name} = error,'))
            self.assert_status(self.lockstep("run", "queue", "--recipe", "./mine.lua", "--trials", "30"), 0)
