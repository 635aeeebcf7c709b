"""[servers], with a second redis-server as the server that lockstep does not understand."""
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

from side_lock import SECRET
from support import PROGRAM, SOURCE, ProgramTest, eventually

ADAPTER = shlex.join([sys.executable, "-S", str(SOURCE / "tests/scripted/side_lock.py")])
REDIS = "redis-server --bind 127.0.0.1 --port {port} --dir {dir} --save ''"
SIDE = f'command = "echo $$ {{dir}} >>starts; printf {{port}} >port; exec {REDIS}"'
# By count, so that a slow machine only takes longer.
BRIEF = 'duration = "200ms"\nmin_iterations = 30\nmin_injections = 0'
ECHO = """
import os, socket, sys, time
for connection, _ in iter(socket.create_server(("127.0.0.1", int(sys.argv[1]))).accept, None):
    with connection:
        if connection.recv(1, socket.MSG_PEEK):
            while not os.path.exists("go"):
                time.sleep(0.01)
            connection.sendall(connection.makefile("rb").read())
"""


class Servers(ProgramTest):
    def scenario(self, server=SIDE, top=BRIEF, more="", recipes=None):
        recipes = recipes or f"{{ name = 'mine', adapter = {json.dumps(ADAPTER)} }}"
        self.write("s.toml", f"workload = 'lock'\nrecipes = [{recipes}]\nclients = 3\nthink = '1ms'\n{top}\n"
                             f"[lock]\nhold = '2ms'\n[servers.side]\n{server}\n{more}")

    def run_it(self, status, *flags, saying=(), command="run"):
        ran = self.lockstep(command, "s.toml", "--jobs", "1", *flags)
        self.assert_status(ran, status)
        for text in saying:
            self.assertIn(text, ran.stdout + ran.stderr)
        return ran

    def starts(self):
        return [line.split() for line in (self.folder / "starts").read_text().splitlines()]

    def assert_nothing_is_left(self):
        for pid, folder in self.starts():
            self.assertTrue(eventually(lambda: not Path("/proc", pid).exists() and not Path(folder).exists()))

    def history(self):
        file, = (self.folder / "lockstep-out").rglob("*.jsonl*")
        return self.execute("zstdcat", "--force", file).stdout

    def test_a_target_without_redis_passes_in_live_on_one_start_of_its_server(self):
        self.scenario(SIDE + "\nready = 'redis-cli -p {port} PING'\nsetup = 'echo $WHERE >set-up'\n"
                      "env = { WHERE = 'at {port}' }", BRIEF + "\nfaults = ['./flush.toml']")
        self.write("flush.toml", "faults = [{ name = 'script-flush', chance = 0.5 }]")
        self.run_it(0)
        run, = self.report()["runs"]
        self.assertEqual((run["mode"], run["faults"]), ("live", {"script-flush": 0}))
        self.assertIn("script-flush: it hits only Redis", run["not_tested"])
        self.assertEqual((self.folder / "set-up").read_text().split(), ["at", (self.folder / "port").read_text()])
        self.assertEqual(len(self.starts()), 1)
        self.assert_nothing_is_left()

    def test_a_named_fault_that_hits_only_redis_proves_nothing(self):
        self.scenario(top=BRIEF + "\nfaults = [{ name = 'script-flush', chance = 0.5 }]")
        self.run_it(3, saying=["script-flush", "never injected"])

    def test_faults_hit_requests_and_replies_and_no_bytes_are_recorded(self):
        self.scenario(top="faults = ['network']\nmin_injections = 1\ntimeout = '200ms'")
        self.run_it(0, "--history", "all")
        history = self.history()
        for text in ('"request #1 to side is lost"', '"the reply to request #1 to side is lost"',
                     ', of request #1 to side"', ', of the reply to request #1 to side"', ', from side, ',
                     ', from Redis and side"'):
            self.assertIn(text, history)
        self.assertNotIn(SECRET, history)

    def test_a_witness_names_the_server_and_the_token(self):
        # Only a release has 25 bytes. A delayed acquire would also lead to two holders, but some calls later.
        self.scenario(top=BRIEF + "\nfaults = [{ name = 'delay', command = 'side', key = '25', at = 'request', "
                      "chance = 0.5, duration = '150ms' }]", more="[options]\nblind = true")
        ran = self.run_it(1, "--duration", "3s", "--set", "lock.hold=20ms", saying=["lease-exclusion"])
        self.assertRegex(ran.stdout, r"side #1 \d+ bytes t\d+ .*\d+ bytes")
        self.assertIn("of request #1 to side", ran.stdout)

    def test_the_proxy_pushes_back_and_passes_a_half_close_on(self):
        self.write("echo.py", ECHO)
        self.scenario(more=f"[servers.echo]\ncommand = 'exec {sys.executable} echo.py {{port}}'")
        # Only init uses it.
        self.run_it(3, "--set", "timeout=60s", saying=["sent the server `echo` nothing through its proxy"])
        self.assertTrue((self.folder / "echoed").exists())

    def test_going_round_the_proxy_is_no_pass(self):
        for way in "direct", "redis":
            with self.subTest(way):
                self.scenario(more=f"[options]\nway = '{way}'")
                self.run_it(3, saying=["sent the server `side` nothing through its proxy"])

    def test_a_service_that_is_given_redis_must_use_it(self):
        service = shlex.join([sys.executable, "-S", "-B", str(SOURCE / "tests/scripted/reference_service.py")])
        self.write("s.toml", f"""workload = 'lock'\nclients = 3\nfaults = []\n{BRIEF}\n[servers.side]\n{SIDE}
[service]
command = {json.dumps(service + " --port {port}")}
env = {{ REDIS_URL = "redis://127.0.0.1:{{side_port}}" }}
[service.acquire]
request = "POST /locks/{{n}}/acquire"
json = {{ token = "{{token}}", ttl_ms = "{{ttl_ms}}" }}
refused = [409]
[service.release]
request = "POST /locks/{{n}}/release"
json = {{ token = "{{token}}" }}""")
        self.run_it(0)
        self.run_it(3, "--set", "service.env.CACHE_URL={redis}", saying=["sent Redis nothing through its proxy"])

    def test_a_server_that_dies_is_an_error(self):
        for command, problem in (f"exec {REDIS}", "the server `side`"), (f"{REDIS}; sleep 600", "stopped taking"):
            with self.subTest(command):
                self.scenario(f'command = "{command}"', more="[options]\nstops_server = true")
                self.run_it(2, saying=[problem, "during the run", "ready to exit"])

    def test_a_server_that_does_not_start_is_an_error_with_its_log(self):
        listens = f'command = "exec {REDIS}"\n'
        for server, saying in [
            ("command = 'echo no room at {port}; exit 7'", ["exited with status 7 before it was ready", "no room at"]),
            ("command = 'echo {port}; sleep 600'\nstart_timeout = '100ms'", ["after 100ms", "nothing listens"]),
            (listens + "setup = 'echo no such table; false'", ["`setup` exited with status 1", "no such table"]),
            # The first fails, and the second ends the wait.
            (listens + "ready = 'mkdir asked && exit 1; redis-cli -p {port} SHUTDOWN; false'", ["before it was ready"]),
        ]:
            with self.subTest(server):
                self.scenario(server)
                self.run_it(2, saying=["the server `side`", *saying])

    def test_a_server_that_cannot_be_set_up_still_gets_to_clean_up(self):
        self.scenario(f'command = "exec {REDIS} --logfile $PWD/side.log"\nsetup = "false"\nenv = {{ WORKERS = 2 }}')
        self.run_it(2, saying=["could not be set up"])
        self.assertIn("SIGTERM", (self.folder / "side.log").read_text())

    def test_a_fixed_port_must_be_free(self):
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            port = holder.getsockname()[1]
            self.scenario(SIDE.replace("{port}", str(port)) + f"\nport = {port}")
            self.run_it(0)
            self.assert_nothing_is_left()
            holder.listen()
            holder.setblocking(False)
            self.run_it(2, saying=[f"needs the port {port}, which is taken"])
            self.assertRaises(BlockingIOError, holder.accept)

    def test_nothing_outlives_a_run_that_is_killed(self):
        self.scenario(SIDE + "\nsetup = 'touch up'", "duration = '10m'")
        with subprocess.Popen([PROGRAM, "run", "s.toml", "--jobs", "1"], cwd=self.folder, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as run:
            came_up = eventually((self.folder / "up").exists)
            run.send_signal(signal.SIGKILL)
        self.assertTrue(came_up)
        self.assert_nothing_is_left()

    @unittest.skipUnless(os.geteuid() == 0, "only root changes the user")
    def test_root_runs_a_server_as_its_user(self):
        self.scenario("command = 'touch {dir}/file && id -un; exit {port}'\nuser = 'nobody'")
        self.run_it(2, saying=["  nobody\n"])
        self.run_it(2, "--set", "servers.side.user=no-such-user", saying=["there is no such user"])

    def test_bad_tables_are_refused(self):
        for server, more, cause in [
            ("command = 'serve {prot}'", "", "did you mean {port}?"),
            ("command = 'serve'", "", "is never told its port"),
            ("port = 1", "", "command"),
            (SIDE + "\nredy = 'true'", "", 'did you mean "ready"?'),
            (SIDE, "[servers.redis]\n" + SIDE, "another name"),
            (SIDE, "[servers.'my db']\n" + SIDE, "a server's name is"),
        ]:
            with self.subTest(cause):
                self.scenario(server, more=more)
                self.run_it(2, saying=[cause])
        for recipes, cause in [("'lock/set-nx'", "no adapter or service uses"),
                               ("{ adapter = 'true', servers = ['sid'] }", 'did you mean "side"?')]:
            with self.subTest(cause):
                self.scenario(recipes=recipes)
                self.run_it(2, saying=[cause])
        self.scenario(top="")
        self.run_it(2, "--mode", "sim", saying=["cannot run in sim, because it uses [servers]"])
        self.assertFalse((self.folder / "starts").exists())

    def test_a_comparison_leaves_recipes_in_sim_and_shows_redis_faults_as_not_applicable(self):
        self.scenario(top=BRIEF + "\ntrials = 100\nfaults = ['script-flush', 'ttl-expiry']\n"
                      "tolerate.lease-exclusion = ['ttl-expiry']",
                      recipes=f"'lock/set-nx', {{ name = 'mine', adapter = {json.dumps(ADAPTER)} }}")
        ran = self.run_it(0, "--repeats", "1", command="compare", saying=["mine uses no Redis"])
        self.assertRegex(ran.stdout,
                         r"does not apply: the fault hits only Redis.*\n +script-flush, ttl-expiry, together\n")
        runs = [(run["recipe"], run["mode"]) for run in self.report()["runs"]]
        self.assertEqual((runs.count(("lock/set-nx", "sim")), runs.count(("mine", "live"))), (4, 2))
        self.assertEqual(len(self.starts()), 2)
