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
    def run_lock(self, recipe, status):
        self.write("mine.lua", recipe)
        ran = self.lockstep("run", "waiting-lock", "--recipe", "./mine.lua", "--faults", "none", "--trials", "10",
                            "--history", "all")
        self.assert_status(ran, status)
        return self.report()["runs"][0]

    def test_a_short_heartbeat_is_no_lost_wake_up(self):
        run = self.run_lock(HEARTBEAT, 0)
        self.assertEqual(run["checks"]["prompt-grant"]["result"], "held")
        self.assert_status(self.lockstep("check", f"lockstep-out/{run['history']}", "--out", "again"), 0)

    def test_a_long_back_off_after_many_polls_still_is(self):
        run = self.run_lock(HEARTBEAT.replace("c:sleep(50)", "c:sleep(waited < 5000 and 50 or 20000)"), 1)
        self.assertTrue(run["checks"]["prompt-grant"]["fails"])
