"""[service]: its requests, its faults in both worlds, and its bad input."""
import json
import os
import shlex
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from urllib.parse import parse_qs, unquote

from support import PROGRAM, SOURCE, ProgramTest, eventually

PYTHON = f"{shlex.quote(sys.executable)} -S -B"
COMMAND = f"exec {PYTHON} {shlex.quote(str(SOURCE / 'tests/scripted/flawed_service.py'))} --port {{port}}"
SERVICE = f"""
[service]
command = {json.dumps(COMMAND)}
env     = {{ REDIS_URL = "{{redis}}", DATA_DIR = "{{dir}}" }}
ready   = "GET /healthz"
"""
DEDUCT = """
[service.deduct]
request = "POST /orders"
json    = { sku = "{n}", order = "{order_id}", quantity = "{quantity}" }
refused = [409]
gave_up = [423]
"""
VERIFY = f"[verify]\ncommand = {json.dumps(PYTHON + ' check.py {dir}')}\n"
CHECK = """import sqlite3, sys
for (order,) in sqlite3.connect(sys.argv[1] + "/shop.db").execute(
        "SELECT id FROM charges GROUP BY id HAVING COUNT(*) > 1"):
    print(order, "was charged twice")
"""
QUICK = ("--faults", "none", "--trials", "1")
BRIEFLY_LIVE = ("--mode", "live", "--faults", "none", "--duration", "300ms", "--set", "min_iterations=40")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class ServiceTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("check.py", CHECK)
        self.log = self.folder / "log"

    def run_shop(self, *flags, flaw="", text=SERVICE + DEDUCT, workload="stock"):
        self.write("s.toml", f'workload = "{workload}"\n{text}')
        return self.lockstep("run", "s.toml", "--jobs", "1", *flags, env=os.environ | {"FLAW": flaw})

    def run_logged(self, *flags, **options):
        ran = self.run_shop(*flags, "--set", f"service.env.LOG={self.log}", **options)
        return ran, [entry for entry in self.logged() if entry["path"] != "/healthz"]

    def logged(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def only_run(self):
        [run] = self.report()["runs"]
        return run

    def assert_ends(self, ran, status, *parts):
        self.assert_status(ran, status)
        for part in parts:
            self.assertIn(part, ran.stdout + ran.stderr)


class Verdicts(ServiceTest):
    def test_a_sound_service_passes_in_virtual_time_under_every_fault(self):
        ran = self.run_shop("--trials", "25", "--verbose", text=SERVICE + DEDUCT + VERIFY)
        self.assert_ends(ran, 0, "lost-response", "duplicate-request", "client-crash", "clock-skew", "cancel")
        self.assertEqual(self.only_run()["mode"], "sim")

    def test_its_trials_repeat_with_any_number_of_workers(self):
        digests = []
        for jobs in "12":
            self.write("s.toml", 'workload = "stock"\n' + SERVICE + DEDUCT)
            self.assert_status(self.lockstep("run", "s.toml", "--trials", "8", "--jobs", jobs), 0)
            digests.append(self.only_run()["digest"])
        self.assertEqual(*digests)

    def test_a_sound_service_passes_in_real_time_under_every_fault(self):
        ran = self.run_shop("--mode", "live", "--set", "min_injections=1", text=SERVICE + DEDUCT + VERIFY)
        self.assert_status(ran, 0)
        injected = {fault for fault, count in self.only_run()["faults"].items() if count > 0}
        self.assertLessEqual({"lost-response", "duplicate-request", "client-crash", "clock-skew", "gc-pause"},
                             injected)

    def test_an_oversell_is_found_and_replayed_against_its_fix(self):
        ran = self.run_shop("--trials", "8", "--set", "service.env.FLAW=oversell")
        self.assert_ends(ran, 1, "no-overdraft VIOLATED")
        replay = "lockstep-out/replays/s.service.no-overdraft.json"
        self.assert_ends(self.lockstep("replay", replay), 1, "recurs", "with --set service.env.FLAW=oversell")
        fixed = self.lockstep("replay", replay, "--set", "service.env.FLAW=none")
        self.assert_ends(fixed, 0, "does not recur", "as its files are today.")
        (self.folder / "s.toml").rename(self.folder / "moved.toml")
        self.assert_ends(self.lockstep("replay", replay), 2, "s.toml, which is no file here")
        self.assert_status(self.lockstep("replay", replay, "--scenario", "moved.toml"), 0)

    def test_a_lost_command_is_found_and_the_witness_names_the_order(self):
        for mode in (("--trials", "40", "--fail-fast"), ("--mode", "live")):
            with self.subTest(mode=mode):
                ran = self.run_shop(*mode, "--faults", "connection-kill", "--set", "stock.duplicate_share=0",
                                    flaw="late-marker", text=SERVICE + DEDUCT + VERIFY)
                self.assert_ends(ran, 1, "verify VIOLATED")
                self.assertRegex(ran.stdout, r"(?s)(order\d+) was charged twice.*EVAL paid:\1 is lost")

    def test_a_slow_service_meets_a_fault_at_each_of_its_commands(self):
        self.run_shop("--mode", "live", "--faults", "connection-kill", "--set", "service.env.LATENCY=0.6", "--set",
                      "stock.initial=1000", "--set", "min_iterations=1", flaw="late-marker")
        # Three scripts, each at its request and its reply, three times.
        self.assertGreaterEqual(self.only_run()["faults"]["connection-kill"], 18)

    def test_a_race_between_two_statements_of_sqlite_is_found_in_virtual_time(self):
        ran = self.run_shop("--trials", "40", "--fail-fast", "--faults", "duplicate-request", flaw="sql-race",
                            text=SERVICE + DEDUCT + VERIFY)
        self.assert_ends(ran, 1, "was charged twice")

    def test_a_retry_after_a_lost_response_may_go_to_another_instance(self):
        flags = ("--trials", "20", "--fail-fast", "--faults", "lost-response", "--set", "stock.duplicate_share=0")
        self.assert_ends(self.run_shop(*flags, flaw="own-memory", text=SERVICE + DEDUCT + VERIFY), 1, "lost-response")
        one = (*flags, "--set", "service.instances=1")
        self.assert_status(self.run_shop(*one, flaw="own-memory", text=SERVICE + DEDUCT + VERIFY), 0)

    def test_the_checks_wait_for_a_request_that_has_timed_out(self):
        self.write("check.py", """import json, sqlite3, sys
charged = {order for (order,) in sqlite3.connect(sys.argv[1] + "/shop.db").execute("SELECT id FROM charges")}
for call in map(json.loads, sys.stdin):
    if call["op"] == "deduct" and call["order_id"] not in charged: print(call["order_id"], "is not charged")""")
        ran = self.run_shop(*QUICK, "--set", "stock.initial=1000", flaw="slow", text=SERVICE + DEDUCT + VERIFY)
        self.assert_ends(ran, 3, "no call succeeded", "no response in 5s")
        self.assertEqual(self.only_run()["checks"]["verify"]["result"], "held")

    def test_the_last_probes_wait_out_the_services_own_lock(self):
        crash = 'faults = [{ name = "client-crash", key = "taken:*", at = "reply", nth = 2 }]\nclients = 1\n'
        self.run_shop("--trials", "1", flaw="long-lock", text=crash + SERVICE + DEDUCT)
        checks = {name: check["result"] for name, check in self.only_run()["checks"].items()}
        self.assertEqual(checks["progress"], "held")
        self.assertIn("client-crash killed the instance", str(self.only_run()["errors"]))

    def test_a_pause_in_real_time_ends_a_lock_that_it_cannot_outlast(self):
        flags = ("--mode", "live", "--faults", "gc-pause", "--set", "min_injections=8")
        ran = self.run_shop(*flags, flaw="trusts-lock", text=SERVICE + DEDUCT + VERIFY)
        self.assert_ends(ran, 1, "was charged twice", "as if long enough for lock:order")
        self.assertNotIn("own lock", ran.stdout)
        self.assertNotRegex(ran.stdout, "as if .*seen:")

    def test_an_answer_that_no_list_covers_fails_a_run_without_faults(self):
        for flaw, error in (("teapot", 'HTTP 418: {"i am": "a teapot"}'), ("hang-up", "before the whole reply"),
                            ("exit", "exited with status 7")):
            with self.subTest(flaw=flaw):
                self.assert_ends(self.run_shop(*QUICK, "--set", "calls=1", flaw=flaw), 1,
                                 "no-unexplained-error VIOLATED", error)
        self.assert_ends(self.run_shop(*BRIEFLY_LIVE[:6], flaw="teapot"), 1, "no-unexplained-error VIOLATED")

    def test_a_service_may_close_one_of_two_listening_sockets(self):
        self.assert_status(self.run_shop(*QUICK, "--mode", "sim", flaw="two-listeners"), 0)

    def test_a_hang_up_on_a_connection_that_has_served_before_fails_too(self):
        self.assert_ends(self.run_shop(*BRIEFLY_LIVE, "--set", "min_iterations=200", flaw="hang-up-at-times"), 1,
                         "no-unexplained-error VIOLATED")

    def test_a_service_that_goes_round_the_proxy_proves_nothing(self):
        self.assert_ends(self.run_shop(*QUICK, flaw="no-redis"), 3, "it must connect to {redis}")

    def test_what_cannot_be_forked_for_each_trial_runs_in_real_time(self):
        brief = BRIEFLY_LIVE[2:6]
        self.assert_ends(self.run_shop(*brief, flaw="seeds-keys"), 0, "runs in live, because it writes keys")
        outside = ("--set", f"service.env.DATA_DIR={self.folder}")
        self.assert_ends(self.run_shop(*brief, *outside), 0, "writes the file shop.db outside {dir}")
        self.assertEqual(self.only_run()["mode"], "live")
        (self.folder / "logistics").mkdir()
        appends = ("--set", f"service.env.LOG={self.folder}/logistics/catalog")
        self.assert_ends(self.run_shop(*brief, *appends), 0, "writes the file catalog outside {dir}")

    def test_a_live_run_that_has_failed_leaves_out_the_remaining_faults(self):
        self.assert_ends(self.run_shop("--mode", "live", flaw="always-200"), 1, "the run ended once it had failed")


class Requests(ServiceTest):
    def test_the_body_can_tell_the_outcome_and_a_value(self):
        by_body = DEDUCT.replace("[409]", '[{ status = 200, json = { result.code = "sold out" } }]')
        read = '[service.read]\nrequest = "GET /level/{n}"\nvalue = "data.0.left"\n'
        self.assert_status(self.run_shop(*QUICK, flaw="always-200", text=SERVICE + by_body + read), 0)
        self.assert_ends(self.run_shop(*QUICK, flaw="always-200"), 1, "no-overdraft VIOLATED")
        misspelt = self.run_shop(*QUICK, text=SERVICE + DEDUCT + read.replace("left", "lft"))
        self.assert_ends(misspelt, 1, 'has no "data.0.lft"')

    def test_clients_spread_over_the_instances(self):
        ran, requests = self.run_logged(*BRIEFLY_LIVE, "--set", "service.instances=3")
        self.assert_status(ran, 0)
        self.assertEqual(len({request["pid"] for request in requests}), 3)

    def test_values_stay_text_wherever_they_go(self):
        key = 'a b/../?c=1&d#"\\\r\nX-Evil: é $(touch x) {order_id}'
        allow = f"""[limiter]\nkey = {json.dumps(key)}\ncontract = "fixed"
[service.allow]\nrequest = "POST /p/{{key}}?q={{key}}"
headers = {{ X-Key = "{{key}}", X-Literal = "{{{{key}}}}" }}\n"""
        body = 'json = { in = ["<{key}>", 1.5], cost = "{cost}", n = "{n}", k = "{key_n}", id = "{request_id_uuid}" }'
        _, [first, *_] = self.run_logged(*QUICK, workload="limiter", text=SERVICE + allow + body)
        path, _, query = first["path"].partition("?")
        self.assertEqual([unquote(part) for part in path.split("/")], ["", "p", key])
        self.assertEqual(parse_qs(query), {"q": [key]})
        self.assertNotIn("X-Evil", first["headers"])
        self.assertEqual(unquote(first["headers"]["X-Key"].encode("latin-1").decode()), key)
        self.assertEqual(first["headers"]["X-Literal"], "{key}")
        self.assertEqual(json.loads(first["body"]), {"in": [f"<{key}>", 1.5], "cost": 1, "n": "0", "k": 0,
                                                     "id": "00000000-0000-4000-8000-000000000001"})
        self.log.unlink()
        _, [first, *_] = self.run_logged(*QUICK, workload="limiter", text=SERVICE + allow + 'form = { k = "{key}" }')
        self.assertEqual(parse_qs(first["body"]), {"k": [key]})

    def test_a_scratch_folder_never_reaches_the_shell_as_code(self):
        awkward = self.folder / "t $(touch pwned) '"
        awkward.mkdir()
        self.write("s.toml", 'workload = "stock"\n' + SERVICE.replace("exec ", "test -d {dir} && exec ") + DEDUCT)
        self.assert_status(self.lockstep("run", "s.toml", *QUICK, env=os.environ | {"TMPDIR": str(awkward)}), 0)
        self.assertFalse((self.folder / "pwned").exists())

    def test_a_saved_value_goes_into_a_later_request(self):
        lock = '[service.acquire]\nrequest = "POST /a"\nsave = { lease = "lease.id" }\n' \
               '[service.release]\nrequest = "POST /r/{lease}"\n'
        _, requests = self.run_logged(*QUICK, "--clients", "1", workload="lock", text=SERVICE + lock)
        self.assertEqual([request["path"] for request in requests[:2]], ["/a", "/r/a%2Fb%20c"])

    def test_a_login_is_saved_for_the_headers_and_made_again_after_a_fault(self):
        login = 'headers = { Session = "{session}" }\n[service.setup]\nrequest = "POST /login"\n' \
                'save = { session = "lease.id" }\n'
        crash = 'faults = [{ name = "client-crash", at = "between-calls", client = 1, nth = 1 }]\nclients = 4\n'
        ran, requests = self.run_logged("--trials", "1", "--set", "service.instances=1", flaw="slow-login",
                                        text=crash + SERVICE + login + DEDUCT + 'headers = { Client = "{client}" }')
        self.assert_status(ran, 0)
        orders = [request["headers"] for request in requests if request["path"] == "/orders"]
        self.assertEqual({headers["Session"] for headers in orders}, {"a/b c"})
        self.assertLessEqual({"2", "3", "4"}, {headers["Client"] for headers in orders})

    def test_each_instance_has_a_port_of_its_own_in_virtual_time(self):
        text = SERVICE.replace("exec ", "echo {port} >> ports; exec ") + DEDUCT
        self.assert_status(self.run_shop(*QUICK, text=text), 0)
        self.assertEqual(len(set((self.folder / "ports").read_text().split())), 2)

    def test_each_trial_finds_the_folder_as_it_was(self):
        text = SERVICE.replace("exec ", "mkdir -p {dir}/empty; ln -sf shop.db {dir}/link; exec ") + DEDUCT
        verify = '[verify]\ncommand = "cd {dir}; test ! -e new && rmdir empty && rm link && mv shop.db new"'
        self.assert_status(self.run_shop("--trials", "4", "--faults", "none", text=text + verify), 0)

    def test_no_secret_is_stored(self):
        text = SERVICE + 'headers = { Authorization = "Bearer hunter2" }\n' + DEDUCT
        ran, requests = self.run_logged(*QUICK, "--set", "service.env.DSN=hunter2", flaw="always-200", text=text)
        self.assert_status(ran, 1)
        self.assertEqual(requests[0]["headers"]["Authorization"], "Bearer hunter2")
        for file in (self.folder / "lockstep-out").rglob("*.*"):
            self.assertNotIn(b"hunter2", file.read_bytes(), file)
        replay = self.lockstep("replay", "lockstep-out/replays/s.service.no-overdraft.json")
        self.assert_ends(replay, 2, "--set service.env.DSN", "give it again")


class BadInput(ServiceTest):
    def test_each_mistake_in_the_scenario_is_named(self):
        for old, new, error in (
                ("{order_id}", "{orderid}", "did you mean {order_id}?"),
                ("{order_id}", "{order-id}", "did you mean {order_id}?"),
                ("{redis}", "{redis_url}", "did you mean {redis}?"),
                ("{port}", "8000", "a port of its own"),
                ("POST /orders", "POST http://localhost:8000/orders", "a path and no host"),
                ("POST /orders", "/orders", "a method and a path"),
                ("service.deduct", "service.deduce", 'did you mean "deduct"'),
                ("command =", "comand =", 'did you mean "command"'),
                ("[423]", "[409]", "409 is in refused already"),
                ("[423]", '["4xx"]', "from 200 to 599"),
                ("gave_up = [423]", 'headers = { A = "b\\r\\nC: d" }', "line break"),
                ("gave_up = [423]", 'headers = { Content-Length = 3 }', "frames the request itself"),
                ("gave_up = [423]", 'faults = "none"', "top-level key"),
                ("gave_up = [423]", '[service.read]\nrequest = "GET /"', 'needs the key "value"'),
                (DEDUCT, "", "add [service.deduct]")):
            with self.subTest(new=new):
                self.assert_ends(self.run_shop(text=(SERVICE + DEDUCT).replace(old, new)), 2, "s.toml:", error)

    def test_a_fault_that_cannot_apply_is_refused(self):
        self.assert_ends(self.lockstep("run", "stock", "--faults", "lost-response"), 2, "no [service]")
        unkeyed = SERVICE + DEDUCT + "idempotent = false\n"
        self.assert_ends(self.run_shop("--faults", "duplicate-request", text=unkeyed), 2, "is idempotent")

    def test_a_service_that_does_not_start_or_get_ready_shows_its_log(self):
        broken = self.run_shop("--set", "service.command=echo no port {port} today; exit 3")
        self.assert_ends(broken, 2, "exited with status 3 before it was ready", "today")
        unready = self.run_shop("--set", "service.start_timeout=4s", "--mode", "live", flaw="never-ready")
        self.assert_ends(unready, 2, "is not ready after 4s", "HTTP 503", "for the moon")

    def test_no_instance_or_folder_outlives_a_lockstep_that_is_killed(self):
        self.write("s.toml", 'workload = "stock"\n' + SERVICE + DEDUCT)
        (self.folder / "t").mkdir()
        flags = ("--mode", "live", "--duration", "10m", "--faults", "none", "--set", f"service.env.LOG={self.log}")
        running = subprocess.Popen([PROGRAM, "run", "s.toml", *flags], cwd=self.folder, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(self.folder / "t")})
        self.addCleanup(running.wait)
        self.addCleanup(running.kill)
        self.assertTrue(eventually(lambda: len({each["pid"] for each in self.logged() if each["body"]}) == 2))
        running.send_signal(signal.SIGKILL)
        self.assertTrue(eventually(lambda: all(has_ended(pid) for pid in {each["pid"] for each in self.logged()})))
        self.assertTrue(eventually(lambda: not any((self.folder / "t").iterdir())))


if __name__ == "__main__":
    unittest.main()
