"""A first signal ends a run whatever it waits for. Each wait here is an hour or endless, so nothing is timed."""
import os
import signal
import subprocess

from endings import EARLIER, RUN, EndingTest
from support import PROBE, PROGRAM, ProgramTest

HOUR_LONG = (*RUN, "--mode", "live", "--duration", "1h", "--set", "lock.ttl=1h", "--set", "timeout=1h")
# These would fail if the calls that the interrupt leaves open were taken for stuck, failed or granted.
REQUIRED = ("--require", "progress,no-unexplained-error,lease-exclusion")
ENDLESS_SCRIPT = 'c:eval("while true do end", {}, {})'


class PromptEnd(EndingTest):
    def write_lock(self, acquire, setup=""):
        self.write("mine.lua", f"""return {{ workload = "lock", setup = function(c) {setup} end,
          acquire = function(c, lock) print("at work") {acquire} end, release = function() end }}""")

    def interrupt(self, process, *messages):
        process.terminate()
        self.assert_ends(process, 128 + signal.SIGTERM, *messages)

    def assert_ends_undecided(self, process):
        self.interrupt(process, "Interrupted")
        run = self.report()["runs"][-1]
        self.assertEqual((run["verdict"], run["interrupted"]), ("inconclusive", True), self.said())
        self.assert_no_litter()
        return run

    def test_in_a_recovery_phase_and_its_history_says_so(self):
        self.write("mine.lua", """return { workload = "limiter", contract = "fixed", allow = function(c, call)
          local count = c:call("INCR", call.key)
          if count > call.limit then print("at work") end
          return count <= call.limit
        end }""")
        self.write("test.toml", "workload = 'limiter'\nrecipes = ['./mine.lua']\nmode = 'live'\nthink = '1ms'\n"
                                "gates = { min_throughput = 1e9 }\nlimiter = { window = '1h', limit = 2 }\n")
        run = self.assert_ends_undecided(self.start_working(*RUN))
        self.assert_status(self.lockstep("check", self.out / run["history"], "--out", "again"), 3)

    def test_in_a_setup(self):
        self.write_lock("", setup='print("at work") c:sleep(3600000)')
        self.assert_ends_undecided(self.start_working(*HOUR_LONG, *REQUIRED))

    def test_in_a_sweep_whose_calls_are_stuck(self):
        self.write_lock('c:call("BLPOP", lock.key, 0)')
        self.assert_ends_undecided(self.start_working(*HOUR_LONG, *REQUIRED, "--sweep", "--faults", "delay"))

    def test_while_an_adapter_does_not_answer(self):
        adapter = f"(head -1; head -c 1 > asked; sleep 3600) | {PROBE}"
        process = self.start(*HOUR_LONG, *REQUIRED, "--adapter", adapter, "--clients", "1", "--set", "think=0s")
        asked = self.folder / "asked"
        self.assert_ends_undecided(self.wait_for(process, lambda: asked.exists() and asked.stat().st_size))

    def test_in_a_trial_of_sim(self):
        self.write_lock("while true do for _ = 1, 1e7 do end c:sleep(1) end")
        run = self.assert_ends_undecided(self.start_working(*RUN, *REQUIRED, "--clients", "500"))
        self.assertEqual(run["trials"], 0)

    def test_in_a_server_script_of_a_comparison(self):
        self.write_lock(ENDLESS_SCRIPT)
        self.assert_ends_undecided(
            self.start_working("compare", *RUN[1:], "--recipe", "./mine.lua", "--recipe", "lock/set-nx"))

    def test_in_a_replay(self):
        self.write_lock(ENDLESS_SCRIPT)
        replay = self.out / "replays/test.mine.lease-exclusion.json"
        self.interrupt(self.start_working("replay", replay, "--recipe", "./mine.lua"), "lockstep: interrupted")
        self.assertNotIn("recur", self.said())

    def test_in_a_lua_function_that_cannot_be_stopped(self):
        self.write_lock('string.find(("a"):rep(200), ("a*"):rep(20) .. "b")')
        self.interrupt(self.start_working(*RUN), "cannot be stopped", EARLIER)
        self.assert_earlier_report_is_whole()

    def test_in_a_system_call_before_the_first_run(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        # A recipe that prints as it is loaded, to a pipe that is read only once.
        self.write("mine.lua", 'while true do print(("x"):rep(100000)) end')
        process = self.start(*RUN, stderr=writer)
        os.read(reader, 1)
        self.interrupt(process)
        self.assert_earlier_report_is_whole()


class PromptEndOnExternalServer(ProgramTest):
    def interrupt_after(self, command):
        """Sends the command once a client has written. Returns lockstep's errors, and the server's socket."""
        path = self.own_server()
        self.write("mine.lua", """return { workload = "lock", release = function() end,
          acquire = function(c, lock) c:call("SET", lock.key, 1) print("written") c:sleep(3600000) end }""")
        self.write("test.toml", "workload = 'lock'\nrecipes = ['./mine.lua']\nthink = '0s'\n")
        with subprocess.Popen([PROGRAM, *HOUR_LONG, "--redis", f"unix://{path}"], cwd=self.folder, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            self.assertIn("written\n", process.stderr)
            self.assert_status(self.execute("redis-cli", "-s", path, *command.split()), 0)
            process.terminate()
            errors = process.stderr.read()
        self.assertEqual((process.returncode, self.report()["verdict"]), (143, "inconclusive"), errors)
        return errors, path

    def test_the_keys_are_removed(self):
        _, path = self.interrupt_after("PING")
        self.assertEqual(self.execute("redis-cli", "-s", path, "DBSIZE").stdout, "0\n")

    def test_a_deaf_server_gets_a_warning_and_no_long_wait(self):
        errors, _ = self.interrupt_after("CLIENT PAUSE 3600000")
        self.assertIn("in the time that an interrupt leaves", errors)
