"""Adapters under workloads in Lua, and their use of the database and the side effect."""
import json
import shlex
import sys

import virtual_time_test
from support import SOURCE

USERNAMES = SOURCE / "examples/usernames/usernames.workload.lua"
RAW = shlex.join([sys.executable, "-BS", str(SOURCE / "tests/scripted/raw_echo.py")])
LIVE = "mode = 'live'\nduration = '500ms'\nmin_injections = 0\nmin_iterations = 20\n"
ONE_PROCESS = "clients = 3\nclients_per_process = 3\n"
# Its invariant holds if the answer is `expected`, to the type of each part.
ECHO = """return {
  operations = {
    echo = { arguments = { "id", "value" }, returns = "value" },
    other = { returns = "nothing", optional = true },
  },
  iteration = function(w) w:call("echo", { id = 7, value = { list = { 1.5, "2", true } } }) end,
  invariants = { exact = { ok = function(_, call)
    if show(call.result) ~= show(%s) then return "got " .. show(call.result) end
  end } },
}"""


class StoreTest(virtual_time_test.AdapterTest):
    def run_store(self, status, name, scenario, workload=None):
        command = shlex.join(["env", f"PYTHONPATH={SOURCE / 'adapters/python'}", sys.executable, "-BS",
                              str(SOURCE / "tests/scripted/async_store.py"), name])
        return self.run_adapter(status, scenario, "--jobs", "1", "--fail-fast", command=command,
                                workload=workload or name)

    def assert_replays(self, run, check):
        witness = run["checks"][check]["witness"]
        replayed = self.lockstep("replay", "lockstep-out/" + witness["replay"])
        self.assert_status(replayed, 1)
        self.assertIn(witness["summary"], replayed.stdout)


class Usernames(StoreTest):
    def test_a_bug_is_caught_shrunk_and_replayed(self):
        run = self.run_store(1, "usernames", "trials = 20\noptions.slip = 'overwrites'\n" + ONE_PROCESS, USERNAMES)
        self.assertRegex(self.ran.stdout, r"linearizable VIOLATED with no fault  \([2-5] commands")
        self.assert_replays(run, "linearizable")

    def test_its_fix_passes_in_both_modes(self):
        # In `live` nothing empties an adapter's state, so the workload must give every name up again.
        frees = self.write("usernames.workload.lua", USERNAMES.read_text().replace(" and w:chance(0.9)", ""))
        for mode, scenario, workload in ("sim", "trials = 10\nfaults = 'all'\n", USERNAMES), ("live", LIVE, frees):
            self.assertEqual(self.run_store(0, "UserNames", scenario + ONE_PROCESS, workload)["mode"], mode)

    def test_a_missing_operation_is_named(self):
        for slip, error in ("lacks", 'has no "give_up"'), ("misspelt", "did you mean give_up?"):
            self.run_store(2, "usernames", f"options.slip = '{slip}'", USERNAMES)
            self.assertIn(error, self.ran.stderr)


class Cache(StoreTest):
    def test_a_late_fill_is_caught_and_replayed(self):
        run = self.run_store(1, "cache", "faults = 'delay'\noptions.slip = 'no-lease'\n" + ONE_PROCESS)
        self.assertIn("db.set", self.ran.stdout)
        self.assert_replays(run, "no-stale-read")

    def test_leases_pass_under_each_fault_at_the_database(self):
        faults = ["client-crash", "cancel", "gc-pause", "delay", "connection-kill"]
        selectors = ", ".join(f"{{ name = '{name}', command = '{command}', chance = 0.04 }}"
                              for name in faults for command in ("DB.GET", "DB.SET"))
        scenario = f"trials = 12\nclients = 4\nclients_per_process = 2\nfaults = [{selectors}]"
        run = self.run_store(0, "cache", scenario)
        self.assertIn("StoreError: the connection was lost", str(run["errors"]))
        self.assertNotIn("does not repeat", str(run["notes"]))

    def test_leases_pass_in_live(self):
        faults = "faults = [{ name = 'connection-kill', command = 'DB.SET', at = 'reply', nth = 3 }, " \
                 "{ name = 'client-crash', command = 'DB.SET', at = 'request', nth = 9 }]"
        run = self.run_store(0, "cache", LIVE + ONE_PROCESS + faults)
        self.assertIn("StoreError", str(run["errors"]))

    def test_the_database_alone_proves_nothing(self):
        for scenario in "trials = 2\n", LIVE:
            self.run_store(3, "cache", scenario + ONE_PROCESS + "options.slip = 'no-redis'")
            self.assertIn("without a command through the proxy", self.ran.stdout)


class Idempotency(StoreTest):
    def test_a_mark_that_expires_is_caught_and_replayed(self):
        run = self.run_store(1, "idempotency", "trials = 20\noptions.slip = 'expires'\n" + ONE_PROCESS)
        self.assert_replays(run, "at-most-once")

    def test_a_mark_that_lasts_passes(self):
        self.run_store(0, "idempotency", "trials = 10\nfaults = 'client'\n" + ONE_PROCESS)

    def test_a_crash_comes_before_the_effect_or_after_it(self):
        for site, effects in ("request", 0), ("reply", 1):
            fault = f"faults = [{{ name = 'client-crash', command = 'EFFECT', at = '{site}', nth = 1 }}]"
            run = self.run_store(0, "idempotency", f"trials = 1\nclients = 2\n{fault}")
            crashed = self.events(run, "crash")[0]["process"]
            self.assertEqual([event["process"] for event in self.events(run, "store")].count(crashed), effects)

    def test_a_call_lingers_for_the_work_that_it_began(self):
        run = self.run_store(0, "idempotency", "trials = 3\noptions.slip = 'background'\n" + ONE_PROCESS)
        effects = [event for event in self.events(run, "store") if event["kind"] == "effect"]
        self.assertEqual({event["background"] for event in effects}, {True})


class Messages(virtual_time_test.AdapterTest):
    def run_raw(self, status, expected="nil", **options):
        self.write("echo.lua", ECHO % expected)
        settings = "".join(f"options.{name} = {json.dumps(value)}\n" for name, value in options.items())
        self.run_adapter(status, f"trials = 1\nclients = 2\n{settings}", "--jobs", "1", command=RAW,
                         workload="./echo.lua")

    def test_arguments_and_values_keep_their_types(self):
        self.run_raw(0, '{ 7, { list = { 1.5, "2", true } } }')
        self.run_raw(0, "{ a = {}, b = { 2, false } }", value='{"b": [2.0, null], "c": null, "a": {}}')
        for nothing in "null", "false", "{}":
            self.run_raw(0, value=nothing)
        self.run_raw(1, value="0")

    def test_what_is_wrong_is_named(self):
        get = '{"event": "db.get", "key": "k", "call": %s, "ask": 1}'
        for error, options in [
            ("nested over 16 deep", {"value": "[" * 17 + "]" * 17}),
            ("takes over 64 KiB", {"value": json.dumps([1] * 9000)}),
            ('did you mean "echo"', {"declares": '{"workload": "ecco"}'}),
            ('did you mean "other"', {"declares": '{"functions": ["echo"], "unused": ["othr"]}'}),
            ('has no "echo"', {"declares": '{"functions": ["other"], "unused": []}'}),
            ("the id of no call", {"events": [get % 99]}),
            ("waiting for a reply already", {"events": [get % "CALL"] * 2}),
            ('has no "ask"', {"events": ['{"event": "effect", "request_id": "r", "call": CALL}']}),
            ("to delete the row, give false", {"events": [(get % "CALL").replace("get", "set")]}),
            ('did you mean "db.get"', {"events": ['{"event": "db_get"}']}),
        ]:
            with self.subTest(error):
                self.run_raw(2, **options)
                self.assertIn(error, self.ran.stderr)
