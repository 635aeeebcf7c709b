"""A live run with its defaults waits for the points that only a fault leads to."""
from support import ProgramTest

QUEUE = """local now = "local t = redis.call('TIME') local now = t[1] * 1000 + math.floor(t[2] / 1000) "
local take = now .. [[local task = redis.call('RPOP', KEYS[1])
  if task then redis.call('ZADD', KEYS[2], now + ARGV[1], task) end return task]]
local due = now .. "return redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1)"
return { workload = "queue",
  put = function(c, q) c:call("LPUSH", q.key, q.task) return true end,
  claim = function(c, q)
    local task = c:eval(take, { q.key, q.key .. ":claimed" }, { q.ttl_ms })
    return task and { task = task }
  end,
  finish = function(c, q) return c:call("ZREM", q.key .. ":claimed", q.task) == 1 end,
  sweep = function(c, q)
    for _, task in ipairs(c:eval(due, { q.key .. ":claimed" }, {})) do
      if c:call("ZREM", q.key .. ":claimed", task) == 1 then c:call("LPUSH", q.key, task) end
    end
  end }"""


class RarePoints(ProgramTest):
    def test_a_sweep_that_requeues_in_two_commands_loses_a_task(self):
        self.write("mine.lua", QUEUE)
        ran = self.lockstep("run", "queue", "--recipe", "./mine.lua", "--mode", "live")
        self.assert_status(ran, 1)
        self.assertIn("no-lost-task VIOLATED", ran.stdout)
