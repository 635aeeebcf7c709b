"""Signals to lockstep in each phase of its work, and to the processes that it starts."""
import contextlib
import os
import shutil
import signal
import subprocess
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

from endings import EARLIER, FORMS, LIVE, LONG, RUN, SHORT, EndingTest, descendants
from support import PROBE, eventually


def named(process, name):
    return [pid for pid, own in descendants(process.pid).items() if own == name]


class ProcessTest(EndingTest):
    def start_unformed(self, *arguments):
        """Returns while a replica waits in vain for its primary's data."""
        def refused():
            with contextlib.suppress(FileNotFoundError):
                return any(b"AUTH" in log.read_bytes() for log in self.folder.glob("tmp/*/log"))
        return self.wait_for(self.start(*arguments, *self.server('set -- "$@" --masterauth wrong')), refused)


class Signals(ProcessTest):
    def assert_each_leaves_the_earlier_report(self, start):
        for number in (SIGINT, SIGTERM, SIGKILL):
            with self.subTest(number.name):
                process = start()
                process.send_signal(number)
                if number == SIGKILL:
                    self.assert_ends(process, -SIGKILL)
                else:
                    self.assert_ends(process, 128 + number, "lockstep: interrupted", EARLIER)
                self.assert_earlier_report_is_whole()

    def assert_only_sigkill_costs_the_report(self, start, numbers=(SIGINT, SIGTERM)):
        process = start()
        process.kill()
        self.assert_ends(process, -SIGKILL)
        self.assert_earlier_report_is_whole()
        for number in numbers:
            with self.subTest(number.name):
                process = start()
                process.send_signal(number)
                self.assert_ends(process, 128 + number, "Interrupted")
                self.assertNotIn(EARLIER, self.said())
                self.assertTrue(self.report()["interrupted"])
                self.assert_no_litter()

    def test_while_a_server_starts(self):
        server = self.server("sleep 600")

        def start():
            process = self.start(*LONG, *server)
            return self.wait_for(process, lambda: named(process, "sleep"))
        self.assert_each_leaves_the_earlier_report(start)

    def test_while_a_further_server_starts_the_violations_so_far_are_reported(self):
        # After the look at its version, the dry run's and the search's own, one repeats trials and one shrinks.
        for stuck in (4, 5):
            with self.subTest(stuck):
                self.write("starts", "")
                server = self.server(f'echo >> starts; [ "$(wc -l < starts)" = {stuck} ] && sleep 600')
                process = self.start(*RUN, "--trials", "20", *server)
                self.wait_for(process, lambda: named(process, "sleep")).send_signal(SIGTERM)
                self.assert_ends(process, 128 + SIGTERM, "Interrupted")
                self.assertEqual((self.report()["interrupted"], self.report()["verdict"]), (True, "fail"))

    def test_while_a_topology_forms(self):
        self.assert_each_leaves_the_earlier_report(lambda: self.start_unformed(*LIVE, "--set", "topology=replica"))

    def test_the_runs_before_an_unformed_topology_are_reported(self):
        self.write("pair.toml", "workload = 'lock'\nrecipes = ['lock/set-nx']\nmode = 'live'\ntopology = 'replica'")
        self.write("first.toml", "workload = 'lock'\nrecipes = ['lock/set-nx']\ntrials = 5")
        process = self.start_unformed("run", "first.toml", "pair.toml", "--jobs", "1")
        process.terminate()
        self.assert_ends(process, 143, "left out 1 run")
        self.assertEqual([(run["scenario"], run["verdict"]) for run in self.report()["runs"]],
                         [("first", "inconclusive")])

    def test_during_trials(self):
        self.assert_only_sigkill_costs_the_report(lambda: self.start_working(*LONG))

    def test_during_shrinking(self):
        unshrunk = self.out / "lockstep-unfinished/replays/test.mine.lease-exclusion.json"

        def start():
            shutil.rmtree(self.out / "lockstep-unfinished", ignore_errors=True)
            process = self.start(*RUN, "--trials", "1", "--clients", "8", "--set", "options.spin=3000000")
            return self.wait_for(process, unshrunk.exists)
        self.assert_only_sigkill_costs_the_report(start, [SIGTERM])
        self.assert_status(self.lockstep("replay", self.out / "replays" / unshrunk.name), 1)

    def test_on_a_topology(self):
        self.assert_only_sigkill_costs_the_report(
            lambda: self.start_working(*LIVE, "--set", "topology=sentinel"), [SIGINT])

    def test_with_an_adapter(self):
        def start():
            shutil.rmtree(self.out / "lockstep-unfinished", ignore_errors=True)
            process = self.start(*LIVE, "--adapter", PROBE, "--clients", "2", "--set", "think=0s",
                                 "--set", "options.grandchild=pids")
            return self.wait_for(process, lambda: any(
                history.stat().st_size for history in self.out.glob("lockstep-unfinished/histories/*")))
        self.assert_only_sigkill_costs_the_report(start, [SIGTERM])

    def test_while_an_adapter_starts(self):
        def start():
            process = self.start(*LIVE, "--adapter", "sleep 600")
            return self.wait_for(process, lambda: named(process, "sleep"))
        self.assert_each_leaves_the_earlier_report(start)

    def test_in_compare(self):
        self.assert_only_sigkill_costs_the_report(
            lambda: self.start_working("compare", *LONG[1:], "--recipe", "./mine.lua", "--recipe", "lock/set-nx"),
            [SIGINT])

    def test_while_check_waits_for_its_input(self):
        def start():
            process = self.start("check", "-", "--model", "cas-register", stdin=subprocess.PIPE)
            self.addCleanup(process.stdin.close)
            # More than a pipe holds, so it has begun to read.
            process.stdin.write(b"{:process 0 :type :invoke :f :read}\n{:process 0 :type :ok :f :read}\n" * 5000)
            process.stdin.flush()
            return process
        self.assert_each_leaves_the_earlier_report(start)

    def test_at_each_step_of_writing_the_report(self):
        if shutil.which("strace") is None or self.execute("strace", "true").returncode != 0:
            self.skipTest("strace is missing, or may not trace here")
        self.assert_status(self.lockstep(*SHORT, "--seed", "2", "--shard", "1/1", "--out", "shard"), 1)
        shutil.copytree(self.out, self.folder / "earlier")
        self.assert_status(self.lockstep("merge", "shard"), 1)
        later = self.files()
        # The leak checker traces too.
        self.environment["ASAN_OPTIONS"] = self.environment.get("ASAN_OPTIONS", "") + ":detect_leaks=0"

        def merge_until(step, number):
            shutil.rmtree(self.out)
            shutil.copytree(self.folder / "earlier", self.out)
            return self.start("merge", "shard", launcher=(
                "strace", "-o", "/dev/null", f"--inject=/^rename:signal={number.name}:when={step}"))

        step = 1
        while (process := merge_until(step, SIGKILL)).wait() != 1:
            self.assert_ends(process, -SIGKILL)
            now = self.files()
            if FORMS & now.keys():
                self.assertTrue(now == self.earlier or now.items() <= later.items(), f"a mix at step {step}")
            self.assert_status(self.lockstep("report", "lockstep-out"), 0)
            self.assertIn(self.files(), (self.earlier, later))
            self.assert_status(self.lockstep("merge", "shard"), 1)
            self.assert_no_litter()
            step += 1
        self.assertGreater(step, 2 * len(FORMS))
        for number in (SIGINT, SIGTERM):
            self.assert_ends(merge_until(step // 2, number), 128 + number, "it is whole")
            self.assertEqual(self.files(), later)

    def test_a_second_signal_says_what_it_did(self):
        process = self.start_working(*LIVE, "--set", "options.spin=20000000")
        for number in (signal.SIGSTOP, SIGINT, SIGTERM, signal.SIGCONT):
            process.send_signal(number)
        self.assertIn(process.wait(120), (130, 143))
        self.assert_ends(process, process.returncode, "stopped at once by a second signal")
        self.assert_earlier_report_is_whole()

    def test_nohup_is_obeyed(self):
        process = self.start_working(*LONG, launcher=["nohup"])
        process.send_signal(SIGHUP)
        process.terminate()
        self.assert_ends(process, 143, "Interrupted")


class Bystanders(ProcessTest):
    def assert_death_is_told(self, process, victim, *messages):
        os.kill(victim, SIGKILL)
        self.assert_ends(process, 4, "was killed", EARLIER, *messages)
        self.assert_earlier_report_is_whole()

    def test_a_killed_server_leaves_the_history_so_far_to_one_side(self):
        process = self.start_working(*LIVE)
        self.assert_death_is_told(process, *named(process, "redis-server"))
        history = self.out / "lockstep-unfinished/histories/test.mine.jsonl.zst"
        checked = self.lockstep("check", history, "--require", "progress")
        self.assert_status(checked, 3)
        self.assertIn("cut off", checked.stdout)
        self.assertTrue(history.exists())

    def test_any_member_of_a_topology(self):
        for topology, member, part in (("replica", 1, "node 2"), ("sentinel", 4, "sentinel 3"),
                                       ("cluster", 2, "node 3")):
            with self.subTest(topology):
                process = self.start_working(*LIVE, "--set", f"topology={topology}")
                self.assert_death_is_told(process, named(process, "redis-server")[member], part)

    def test_a_primary_for_which_a_replica_waits(self):
        process = self.start_unformed(*LIVE, "--set", "topology=replica")
        self.assert_death_is_told(process, named(process, "redis-server")[0], "node 1")

    def test_a_killed_reaper_takes_a_wrappers_server_along(self):
        process = self.start_working(*LIVE, *self.server('sleep 600 &'))
        self.assert_death_is_told(process, *named(process, "server-reaper"), "along with its reaper")

    def test_the_reaper_reaps_orphans(self):
        process = self.start_working(*LIVE, *self.server("(sleep 600 &); (sleep 600 &)"))
        orphans = named(process, "sleep")
        self.assertEqual(len(orphans), 2)
        for orphan in orphans:
            os.kill(orphan, SIGKILL)
        self.assertTrue(eventually(lambda: not named(process, "sleep")))
        process.kill()
        self.assert_ends(process, -SIGKILL)
