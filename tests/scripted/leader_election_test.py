"""The starter `leader-election`, with its defaults, on the slips that an election can have."""
from support import SOURCE, ProgramTest

SOUND = (SOURCE / "lua/leader/lease.lua").read_text()


class LeaderElection(ProgramTest):
    def run_changed(self, old, new, *flags):
        self.assertIn(old, SOUND)
        self.write("mine.lua", SOUND.replace(old, new, 1))
        return self.lockstep("run", "leader-election", "--recipe", "./mine.lua", "--fail-fast", *flags)

    def assert_fails(self, ran, check):
        self.assert_status(ran, 1)
        found = self.report()["runs"][0]["checks"][check]
        self.assertGreater(found["violations"], found["tolerated"], ran.stdout)

    def test_each_broken_recipe_fails_and_replays(self):
        for recipe, check in [("renew-blind", "steps-down"), ("ignore-errors", "mutual-exclusion"),
                              ("no-expiry", "new-leader"), ("long-backoff", "new-leader")]:
            with self.subTest(recipe):
                ran = self.lockstep("run", "leader-election", "--recipe", f"leader/{recipe}", "--trials", "100")
                self.assert_fails(ran, check)
                witness = self.report()["runs"][0]["checks"][check]["witness"]
                self.assert_status(self.lockstep("replay", f"lockstep-out/{witness['replay']}"), 1)

    def test_a_tolerated_fault_does_not_excuse_a_leader_that_ignores_a_refusal(self):
        self.assert_fails(self.run_changed("answered and renewed == 1", "answered"), "steps-down")

    def test_a_leader_must_renew(self):
        ran = self.lockstep("run", "leader-election", "--recipe", "lock/polling", "--fail-fast")
        self.assert_fails(ran, "mutual-exclusion")

    def test_single_attempts_are_repeated(self):
        self.assert_status(self.run_changed("  waits = true,\n", "", "--trials", "100"), 0)

    def test_the_scenario_sets_the_bound(self):
        slow = "c:sleep(lock.ttl_ms / 5)", "c:sleep(lock.ttl_ms * 1.5)"
        self.assert_fails(self.run_changed(*slow), "new-leader")
        self.assert_status(self.run_changed(*slow, "--trials", "100", "--set", "lock.elect_within=80s"), 0)

    def test_contradictions_are_refused(self):
        for starter, setting, advice in [("lock", "elect_within=1s", "set election = true"),
                                         ("leader-election", "permits=2", "one leader of one key")]:
            ran = self.lockstep("run", starter, "--set", f"lock.{setting}")
            self.assert_status(ran, 2)
            self.assertIn(advice, ran.stderr)

    def test_live_tells_a_sound_election_from_a_slow_one(self):
        # A long TTL, so that a busy machine does not make a leader late.
        flags = "--mode live --faults none --set lock.ttl=400ms".split()
        self.assert_status(self.lockstep("run", "leader-election", *flags, "--duration", "6s"), 0)
        ran = self.run_changed("c:sleep(lock.ttl_ms / 5)", "c:sleep(lock.wait_ms)", *flags, "--duration", "12s")
        self.assert_fails(ran, "new-leader")

    def test_a_saved_history_is_judged_as_an_election(self):
        self.assert_status(self.lockstep("run", "leader-election", "--recipe", "leader/long-backoff", "--trials", "10",
                                         "--history", "all"), 1)
        run = self.report()["runs"][0]
        self.assert_status(self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again"), 1)
        self.assertEqual(self.report("again")["runs"][0]["checks"]["new-leader"]["violations"],
                         run["checks"]["new-leader"]["violations"])
