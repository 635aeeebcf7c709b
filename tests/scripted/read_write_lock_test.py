"""The starter `read-write-lock`, with its defaults, on the slips that such a lock can have."""
from support import SOURCE, ProgramTest

SOUND = (SOURCE / "lua/lock/read-write.lua").read_text()


class ReadWriteLock(ProgramTest):
    def run_with(self, old, new, *flags):
        self.assertIn(old, SOUND)
        (self.folder / "mine.lua").write_text(SOUND.replace(old, new))
        return self.lockstep("run", "read-write-lock", "--recipe", "./mine.lua", "--fail-fast", *flags)

    def test_each_slip_fails_its_check(self):
        for check, old, new in [
            ("lease-exclusion", "not is_read and ", ""),
            ("lease-exclusion", "if writer or (", "if ("),
            ("no-starvation", "is_awaited and not", "false and not"),
            ("prompt-grant", 'lock.mode or "write"', '"write"'),
            ("prompt-grant", "redis.call('ZREM', KEYS[2], ARGV[1])", ""),
        ]:
            with self.subTest(old):
                ran = self.run_with(old, new)
                self.assert_status(ran, 1)
                self.assertIn(f"{check} VIOLATED", ran.stdout)

    def test_a_lock_that_does_not_declare_shared_cannot_pass(self):
        ran = self.run_with("shared = true,", "", "--trials", "20")
        self.assert_status(ran, 2)
        self.assertIn("give it `shared = true`", ran.stderr)

    def test_faults_do_not_make_a_lock_that_never_shares_look_shared(self):
        (self.folder / "mine.lua").write_text(SOUND.replace('lock.mode or "write"', '"write"'))
        ran = self.lockstep("run", "lock", "--recipe", "./mine.lua", "--trials", "300")
        self.assert_status(ran, 3)
        self.assertIn("another reader that held it", ran.stdout)

    def test_a_lock_that_polls_fast_is_judged_as_it_really_runs(self):
        fast = SOUND.replace("math.max(1, lock.ttl_ms // 25)", "20")
        self.assertNotEqual(fast, SOUND)
        for recipe, status in (fast, 0), (fast.replace("is_awaited and not", "false and not"), 1):
            (self.folder / "mine.lua").write_text(recipe)
            ran = self.lockstep("run", "read-write-lock", "--recipe", "./mine.lua", "--fail-fast", "--trials", "60")
            self.assert_status(ran, status)
            self.assertEqual("no-starvation VIOLATED" in ran.stdout, status == 1)

    def test_live_tells_a_sound_lock_from_a_greedy_one(self):
        # A long TTL, so that a busy machine does not make a waiter late.
        flags = "--mode live --faults none --duration 2s --set min_iterations=80 --set lock.ttl=400ms".split()
        flags += ["--require", "no-starvation"]
        for recipe, status in ("lock/read-write", 0), ("lock/read-write-greedy", 1):
            # So short a run may have no late reader, and is then inconclusive.
            for seed in range(1, 11):
                ran = self.lockstep("run", "read-write-lock", "--recipe", recipe, "--seed", str(seed), *flags)
                if ran.returncode != 3:
                    break
            self.assert_status(ran, status)

    def test_a_shared_lock_has_no_permits(self):
        ran = self.lockstep("run", "read-write-lock", "--set", "lock.permits=2")
        self.assert_status(ran, 2)
        self.assertIn("leave permits out", ran.stderr)

    def test_a_saved_history_keeps_the_modes(self):
        self.assert_status(self.lockstep("run", "read-write-lock", "--trials", "50", "--history", "all"), 0)
        run = self.report()["runs"][0]
        self.assert_status(self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again"), 0)
        self.assertEqual(self.report("again")["runs"][0]["digest"], run["digest"])
