"""Puts each of the program's threads to work, for `scripts/sanitize thread`. No case depends on the machine's speed."""
import signal
import subprocess

from support import PROBE, PROGRAM, ProgramTest, eventually

# A failover may break a lock or not, and a sanitizer's slowness is a stall; progress holds under both.
LIVE = ["--mode", "live", "--duration", "1500ms", "--set", "min_iterations=100", "--set", "timeout=5s",
        "--set", "min_injections=0", "--require", "progress"]


class Threads(ProgramTest):
    def run_of(self, *arguments, status):
        self.assert_status(self.lockstep("run", *arguments), status)
        return self.report()["runs"][0]

    def write_lock(self, acquire):
        self.write("mine.lua", f"return {{ workload = 'lock', release = function() end, acquire = {acquire} }}")

    def test_workers_search_and_shrink_as_one_does(self):
        search = ["lock", "--recipe", "lock/blind-del", "--faults", "overstay", "--trials", "24"]
        alone, together = (self.run_of(*search, "--jobs", jobs, status=1) for jobs in ("1", "3"))
        self.assertEqual(together["digest"], alone["digest"])

    def test_workers_share_an_exhaustive_search(self):
        search = ["stock", "--faults", "none", "--exhaustive", "1", "--clients", "2", "--set", "calls=2"]
        # So few orders never reach the end of the stock.
        alone, together = (self.run_of(*search, "--jobs", jobs, status=3) for jobs in ("1", "3"))
        self.assertEqual(together["trials"], alone["trials"])
        self.assertGreater(together["trials"], 3)

    def test_further_loops_and_the_judging_thread_record_every_call(self):
        for more in (["stock"], ["waiting-lock"], ["lock", "--adapter", PROBE],
                     ["lock", "--set", "topology=replica", "--faults", "failover,server-restart"]):
            with self.subTest(more):
                run = self.run_of(*more, *LIVE, "--jobs", "3", status=0)
                self.assertTrue(run["latency_ms"], "only the probes made calls")
                again = self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again")
                self.assert_status(again, 0)
                self.assertEqual(self.report("again")["runs"][0]["calls"], run["calls"])

    def test_workers_share_an_adapters_snapshots(self):
        run = self.run_of("lock", "--adapter", PROBE, "--faults", "client-crash", "--trials", "12", "--jobs", "3",
                          status=0)
        self.assertEqual((run["mode"], run["trials"]), ("sim", 12))

    def test_an_error_in_a_worker_ends_the_others(self):
        self.write_lock("function() while true do end end")
        ran = self.lockstep("run", "lock", "--recipe", "./mine.lua", "--jobs", "2")
        self.assert_status(ran, 2)
        self.assertIn("mine.lua", ran.stderr)

    def test_the_watch_on_a_servers_memory_ends_the_run(self):
        path = self.own_server()
        for setting in (["maxmemory-policy", "allkeys-lru"], ["maxmemory", "20mb"]):
            self.assert_status(self.execute("redis-cli", "-s", path, "CONFIG", "SET", *setting), 0)
        self.write_lock("function(c, lock) c:call('RPUSH', lock.key, ('x'):rep(5000)) return false end")
        ran = self.lockstep("run", "lock", "--recipe", "./mine.lua", "--redis", f"unix://{path}", "--faults", "none",
                            "--duration", "10m")
        self.assert_status(ran, 4)
        self.assertIn("evicts", ran.stderr)

    def test_a_signal_ends_every_thread(self):
        self.write_lock("function(c, lock) if lock.token == 't5' then print('at work') end return c:call('PING') end")
        for size in (["--trials", "1000000"], ["--mode", "live", "--duration", "10m"]):
            with self.subTest(size), (self.folder / "said").open("w") as said:
                process = subprocess.Popen([PROGRAM, "run", "lock", "--recipe", "./mine.lua", "--jobs", "3", *size],
                                           cwd=self.folder, stdout=said, stderr=said)
                at_work = eventually(lambda: "at work" in (self.folder / "said").read_text())
                process.send_signal(signal.SIGINT)
                self.assertEqual((at_work, process.wait()), (True, 128 + signal.SIGINT))
