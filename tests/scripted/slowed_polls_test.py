"""`sim` slows a poll of many steps, which must neither fail a sound lock nor hide a broken one."""
from support import ProgramTest

# A waiter may take the lock only while its place lasts, which is far shorter than a slowed step.
HEARTBEAT = """
local take = "return redis.call('EXISTS', KEYS[2]) == 1 and redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])"
local unlock = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"
return {
  workload = "lock",
  waits = true,
  acquire = function(c, lock)
    local started, place = c:now(), lock.key .. ":place:" .. lock.token
    while c:now() - started < lock.wait_ms do
      local waited = c:now() - started
      c:call("SET", place, 1, "PX", 100)
      if c:eval(take, { lock.key, place }, { lock.token, lock.ttl_ms }) then
        return { lease_ms = waited + lock.ttl_ms }
      end
      c:sleep(50)
    end
    return false
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
"""


class SlowedPolls(ProgramTest):
    def run_lock(self, recipe, status, starter="waiting-lock", trials=10):
        self.write("mine.lua", recipe)
        ran = self.lockstep("run", starter, "--recipe", "./mine.lua", "--faults", "none", "--trials", str(trials),
                            "--history", "all")
        self.assert_status(ran, status)
        return self.report()["runs"][0]

    def test_a_short_heartbeat_is_no_lost_wake_up(self):
        run = self.run_lock(HEARTBEAT, 0)
        self.assertEqual(run["checks"]["prompt-grant"]["result"], "held")
        self.assertIn("slowed polls", " ".join(run["notes"]))
        self.assert_status(self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again"), 0)
        self.assertEqual(self.report("again")["runs"][0]["digest"], run["digest"])

    def test_a_long_back_off_after_many_polls_still_is(self):
        run = self.run_lock(HEARTBEAT.replace("c:sleep(50)", "c:sleep(waited < 5000 and 50 or 20000)"), 1)
        self.assertTrue(run["checks"]["prompt-grant"]["fails"])

        replay = "lockstep-out/" + run["checks"]["prompt-grant"]["witness"]["replay"]
        self.write("fixed.lua", HEARTBEAT)
        self.assert_status(self.lockstep("replay", replay), 1)
        self.assert_status(self.lockstep("replay", replay, "--recipe", "./fixed.lua"), 0)

    def test_one_that_blocks_does_not_hang(self):
        blocking = HEARTBEAT.replace("waits = true,", "").replace("c:now() - started < lock.wait_ms", "true")
        self.assertEqual(self.run_lock(blocking, 0, "lock", 3)["checks"]["progress"]["result"], "held")

    def test_two_holders_count_even_if_only_a_slow_waiter_brings_them_about(self):
        stealing = HEARTBEAT.replace('c:call("SET", place, 1, "PX", 100)', """
          if not c:call("SET", place, 1, "PX", 100, "GET") and waited > lock.ttl_ms then
            c:call("SET", lock.key, lock.token, "PX", lock.ttl_ms)
            return { lease_ms = waited + lock.ttl_ms }
          end""")
        self.assertTrue(self.run_lock(stealing, 1, trials=3)["checks"]["lease-exclusion"]["fails"])

    def test_a_deadlock_that_lasts_only_while_places_do_is_found(self):
        polite = HEARTBEAT.replace("redis.call('EXISTS', KEYS[2]) == 1",
                                   "#redis.call('KEYS', KEYS[1] .. ':place:*') < 2")
        self.assertTrue(self.run_lock(polite, 1, trials=100)["checks"]["prompt-grant"]["fails"])

    def test_a_key_that_a_slow_waiter_leaks_counts(self):
        leaking = HEARTBEAT.replace("c:sleep(50)", """
          c:sleep(50)
          if c:call("EXISTS", place) == 0 and waited > 20000 then c:call("SET", lock.key, 1) end""")
        self.assertTrue(self.run_lock(leaking, 1)["checks"]["progress"]["fails"])
