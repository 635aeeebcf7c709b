"""[verify], and an adapter's own `verify`."""
import json
import shlex
import shutil
import sys
import time
import unittest
from pathlib import Path

from support import SOURCE, ProgramTest

PYTHON = f"{shlex.quote(sys.executable)} -S -B"
SHOP = f"{PYTHON} {shlex.quote(str(SOURCE / 'tests/scripted/charging_shop.py'))}"
LIVE = 'mode = "live"\nduration = "400ms"\nmin_injections = 0\nmin_iterations = 60\nstock.initial = 5\n'
SIM = "trials = 3\nvary = false\n"
LOST_MARKER = """faults = [{ name = "connection-kill", command = "SET", at = "request", chance = 0.3 }]
stock.retry_unknown = true
"""

CHECK_CHARGES = """
import collections, json, os, sys
calls = [call for call in map(json.loads, sys.stdin) if call["op"] == "deduct"]
path = sys.argv[1] + "/charges"
charges = collections.Counter(open(path).read().split() if os.path.exists(path) else [])
for order in charges.keys() - {call["order_id"] for call in calls}:
    print(order, "was never sent")
for order in {call["order_id"] for call in calls if call["type"] == "ok"} - charges.keys():
    print(order, "was not charged")
for order, count in charges.items():
    if count > 1:
        print(order, "was charged twice")
print(len({call["round"] for call in calls}), calls[-1]["round"], file=open("rounds", "a"))
"""

# Each order that was confirmed has its marker, and no other has.
CHECK_MARKERS = r"""
sed -n 's/.*"order_id":"\([^"]*\)".*"type":"ok".*/\1/p' | sort -u > "$2/confirmed"
redis-cli -u "$1" --scan --pattern "$LOCKSTEP_PREFIX*order:*" | sed 's/.*://' | sort > "$2/marked"
test -s "$2/marked" && echo "$1" >> urls
comm -3 "$2/confirmed" "$2/marked"
"""


class VerifyTest(ProgramTest):
    def run_with(self, settings, *flags, recipe='"stock/lua"', workload="stock", **verify):
        faults = "" if "faults" in settings else 'faults = "none"\n'
        table = "".join(f"verify.{key} = {json.dumps(value)}\n" for key, value in verify.items())
        self.write("s.toml", f'workload = "{workload}"\nrecipes = [{recipe}]\n{faults}{settings}{table}')
        return self.lockstep("run", "s.toml", "--jobs", "1", "--seed", "1", *flags)

    def run_shop(self, settings, options="", **verify):
        self.write("check.py", CHECK_CHARGES)
        recipe = f"{{ adapter = {json.dumps(SHOP)}, options = {{ {options} }} }}"
        return self.run_with("clients = 2\n" + settings, recipe=recipe, **verify)

    def check(self):
        return self.report()["runs"][0]["checks"]["verify"]

    def story(self):
        return json.dumps(self.check()["witness"]["story"])

    def assert_ends(self, ran, status, *texts):
        self.assert_status(ran, status)
        said = " ".join((ran.stdout + ran.stderr).split())
        for text in texts:
            self.assertIn(text, said)


class Command(VerifyTest):
    def test_it_gets_each_call_with_its_outcome(self):
        self.assert_status(self.run_with(SIM, command="cat > $$ && mv $$ calls"), 0)
        self.assertEqual(self.check()["result"], "held")
        calls = [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]
        self.assertEqual((calls[0]["op"], calls[0]["client"], calls[-1]["op"]), ("fill", 0, "read"))
        orders = [call for call in calls if call["op"] == "deduct"]
        self.assertEqual({call["type"] for call in orders}, {"ok", "fail"})
        self.assertLessEqual({"key", "order_id", "user", "started_ms", "ended_ms", "round"}, orders[0].keys())
        sold = sum(call["quantity"] for call in orders if call["type"] == "ok")
        self.assertEqual(calls[-1]["value"], calls[0]["initial"] - sold)

    def test_a_finding_fails_whatever_is_required_and_repeats(self):
        ran = self.run_with(SIM + 'require = "progress"\n', command="printf '\\nsee {dir}/x\\r\\n \\nlast'; exit 1")
        self.assert_ends(ran, 1, "The verify command found 2 problems: see {dir}/x; last")
        self.assertNotIn("recur", ran.stdout + ran.stderr)
        history = next((self.folder / "lockstep-out/histories").iterdir())
        self.assert_ends(self.lockstep("check", history, "--out", "again"), 1, "see {dir}/x; last")

    def test_it_runs_beside_the_recipes_function(self):
        recipe = (SOURCE / "lua/stock/lua.lua").read_text()
        self.write("own.lua", recipe.replace("summary =", "verify = function() return 'A' end, summary ="))
        self.assert_status(self.run_with("trials = 1\n", recipe='"./own.lua"', command="echo B"), 1)
        self.assertEqual(self.check()["violations"], 2)

    def test_a_command_that_does_not_end_well_is_inconclusive(self):
        for command, reason in {
            "exit 1": "exited with status 1; its standard error is empty",
            "no-such-program": "no-such-program: not found",
            "echo order1; kill -9 $$": "was killed by signal 9",
            f"{PYTHON} -c 'print(\"order1\"); 1 / 0'": "ZeroDivisionError",
            f"{PYTHON} -c '1 / 0' | sort": "but a part of it seems to have failed",
            f"{PYTHON} -c 'raise SystemExit(\"no database\")' | sort": "no database",
            "cat {dir}/notices | sort | uniq -d": "No such file",
            "cat {dir}/chargs; true": "No such file",
            "echo 'no-such-program; true' > a.sh; sh a.sh": "but a part of it seems to have failed",
            "yes": "printed over 16 MiB",
        }.items():
            with self.subTest(command):
                self.assert_ends(self.run_with(SIM, command=command), 3, reason)

    def test_it_may_log_and_warn(self):
        for command in "echo checked 12 orders >&2", f"{PYTHON} -c 'import warnings; warnings.warn(\"old\")' | sort":
            with self.subTest(command):
                self.assert_status(self.run_with(SIM, command=command), 0)

    def test_a_finding_that_never_comes_again_still_fails(self):
        ran = self.run_shop(SIM, command="if mkdir once 2>/dev/null; then echo order1 is odd; fi")
        self.assert_ends(ran, 1, "order1 is odd")

    def test_no_warm_up_leaves_data_in_the_folder(self):
        ran = self.run_shop(SIM, "close = true", command="cat {dir}/charges 2>/dev/null | sort | uniq -d",
                            reset="test ! -e {dir}/charges")
        self.assert_status(ran, 0)

    def test_a_hang_is_waited_for_once_and_leaves_no_process(self):
        for settings in ("trials = 50\n", LIVE):
            with self.subTest(settings):
                hang = "sleep 600 & echo $! >> pids; echo why >&2; wait"
                ran = self.run_with(settings, command=hang, timeout="300ms")
                self.assert_ends(ran, 3, "had not ended after 300", "its standard error ends: why")
                [pid] = (self.folder / "pids").read_text().split()
                self.assertFalse(Path("/proc", pid).exists())
                (self.folder / "pids").unlink()

    def test_a_failing_reset_ends_the_trial(self):
        ran = self.run_with(SIM, command="echo stale", reset="echo no table >&2; exit 1")
        self.assert_ends(ran, 3, "the `reset` of [verify] exited with status 1", "no table")
        ran = self.run_with(LIVE, command="true", reset="mkdir {dir}/once")
        self.assert_ends(ran, 3, "the `reset` of [verify] exited with status 1", "File exists")

    def test_each_trial_has_an_empty_folder_and_a_reset(self):
        self.assert_status(self.run_with(SIM, command="test -d {dir}/once", reset="mkdir {dir}/once"), 0)

    def test_it_runs_where_it_was_written(self):
        self.write("sub/s.toml", 'workload = "stock"\nrecipes = ["stock/lua"]\nverify.command = "touch of-file"')
        for flags in ((), ("--set", "verify.command=touch of-flag")):
            self.lockstep("run", "sub/s.toml", "--trials", "1", "--jobs", "1", *flags)
        self.assertEqual({path.relative_to(self.folder) for path in self.folder.glob("**/of-*")},
                         {Path("sub/of-file"), Path("of-flag")})

    def test_bad_input_names_its_cause(self):
        self.assert_ends(self.run_with(SIM, command="ls {dri}"), 2, "did you mean {dir}?")
        self.assert_ends(self.run_with(SIM, command=" "), 2, "the command of [verify] is empty")
        self.assert_ends(self.run_with(SIM, reset="true"), 2, "command")
        self.assert_ends(self.run_with(SIM, command="true", rest="true"), 2, 'did you mean "reset"?')
        self.assert_ends(self.run_shop(LIVE, command="true {redis} {dir}"), 2, "add a `reset`")


@unittest.skipUnless(shutil.which("redis-cli"), "redis-cli is not installed")
class Redis(VerifyTest):
    def run_markers(self, settings, *flags):
        self.write("markers.sh", CHECK_MARKERS)
        return self.run_with(settings, *flags, recipe='"stock/lua-idempotent"', command="sh markers.sh {redis} {dir}")

    def test_it_sees_the_servers_keys_in_both_worlds(self):
        for settings in (SIM, LIVE):
            with self.subTest(settings):
                self.assert_status(self.run_markers(settings), 0)
                self.assertGreater(len((self.folder / "urls").read_text().split()), 1)
                (self.folder / "urls").unlink()

    def test_it_takes_no_virtual_time(self):
        ask = "redis-cli -h {redis_host} -p {redis_port} time"
        self.assert_status(self.run_with(SIM, command=f'a=$({ask}) && test -n "$a" && test "$a" = "$({ask})"'), 0)

    def test_on_your_server_it_is_confined_and_needs_no_password(self):
        socket = self.own_server()
        self.execute("redis-cli", "-s", socket, "set", "theirs", "1")
        self.execute("redis-cli", "-s", socket, "config", "set", "requirepass", "hunter2")
        url = ("--redis", f"unix://:hunter2@{socket}")
        self.assert_status(self.run_markers(LIVE, *url), 0)
        self.assertRegex((self.folder / "urls").read_text(), r"^(redis://127.0.0.1:\d+\n)+$")
        self.assertNotEqual(self.run_with(LIVE, *url, command="redis-cli -u {redis} del theirs").returncode, 0)
        self.assertEqual(self.execute("redis-cli", "-s", socket, "-a", "hunter2", "get", "theirs").stdout, "1\n")


class Witness(VerifyTest):
    def test_it_shows_the_lost_command_and_the_retry(self):
        for settings in ("trials = 10\ncalls = 4\nstock.initial = 5\nvary = false\n", LIVE):
            with self.subTest(settings):
                ran = self.run_shop(settings + LOST_MARKER, "bug = true", command=f"{PYTHON} check.py {{dir}}")
                self.assert_ends(ran, 1, "was charged twice")
                order = self.check()["witness"]["summary"].partition(": ")[2].split()[0]
                self.assertRegex(self.story(), f"reserved:{order} .*SET paid:{order} is lost.*reserved:{order} ")

    def test_an_order_of_long_ago_is_at_hand_and_alone(self):
        settings = LIVE.replace("= 60", "= 80000").replace("initial = 5", "initial = 1000000\nthink = '0s'")
        ran = self.run_with(settings, recipe='"stock/lua-idempotent"', command="echo border12 or order1 is wrong")
        self.assert_status(ran, 1)
        self.assertRegex(self.story(), r"order:order1\b")
        self.assertNotRegex(self.story(), r"order\d\d")

    def test_a_fault_excuses_only_the_order_that_it_hit(self):
        settings = SIM + """clients = 1\ntolerate.verify = ["connection-kill"]\nstock.initial = 5\ncalls = 12
            faults = [{ name = "connection-kill", at = "request", nth = 3 }]\n"""
        unknown = r"""sed -n 's/.*"order_id":"\([^"]*\)".*"type":"info".*/\1 on stock:0/p'"""
        self.assert_status(self.run_with(settings, command=unknown), 0)
        self.assertGreater(self.check()["tolerated"], 0)
        self.assert_ends(self.run_with(settings, command=unknown + "; echo order1"), 1, "order1")
        self.assert_ends(self.run_with(settings, command="! grep -q info || seq 1001"), 3, "only 1000 findings")

    def test_tokens_tasks_and_requests_are_names_too(self):
        for workload, recipe, name in (("lock", "set-nx", "t2"), ("queue", "reclaim", "task2"),
                                       ("idempotency", "record", "request2")):
            with self.subTest(workload):
                ran = self.run_with(SIM, recipe=f'"{workload}/{recipe}"', workload=workload,
                                    command=f"grep -q '\"{name}\"' && echo other && echo {name} is wrong; true")
                self.assert_ends(ran, 1, f"The witness follows {name}.")
                self.assertIn(name, self.story())


class Rounds(VerifyTest):
    def rounds(self):
        """How many rounds each run of the command was shown, and the last of them."""
        return [tuple(map(int, line.split())) for line in (self.folder / "rounds").read_text().splitlines()]

    def test_with_reset_it_gets_each_round(self):
        self.assert_status(self.run_shop(LIVE, command=f"{PYTHON} check.py {{dir}}", reset="rm -f {dir}/charges"), 0)
        self.assertGreater(len(self.rounds()), 1)
        self.assertEqual(self.rounds(), [(1, 1 + index) for index in range(len(self.rounds()))])

    def test_without_reset_it_gets_all_so_far_and_a_finding_counts_once(self):
        self.assert_status(self.run_shop(LIVE, command=f"{PYTHON} check.py {{dir}}; echo always"), 1)
        self.assertEqual(self.check()["violations"], 1)
        self.assertGreater(len(self.rounds()), 1)
        self.assertTrue(all(count == last for count, last in self.rounds()))

    def test_a_slow_command_is_no_standstill(self):
        settings = LIVE + 'timeout = "50ms"\nsettle = "50ms"\n'
        started = time.monotonic()
        self.assert_status(self.run_with(settings, command="if mkdir {dir}/once; then sleep 3; fi"), 0)
        self.assertGreater(time.monotonic() - started, 3)


class OwnFunction(VerifyTest):
    def test_an_adapter_verifies_in_both_worlds(self):
        for settings in (SIM, LIVE):
            with self.subTest(settings):
                self.assert_ends(self.run_shop(settings + LOST_MARKER, "verify = 1"), 1, "was sent again")
                self.assertRegex(self.story(), r"SET paid:order\d+ is lost")

    def test_it_gets_more_calls_than_a_pipe_holds(self):
        self.assert_status(self.run_shop("trials = 1\nvary = false\ncalls = 250\n", "verify = 400"), 0)
        self.assertEqual(self.check()["result"], "held")

    def test_an_error_in_it_is_inconclusive(self):
        self.assert_ends(self.run_shop(SIM, "verify = 1000"), 3, "AssertionError")
