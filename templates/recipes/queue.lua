-- A work queue. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- One sorted set holds every unfinished task, scored by the time after which it may be claimed.
-- To test the very file that you deploy, write script("claim.lua"), with its path from this folder.
-- Make the ZADD a ZREM of the task to see a failure: a worker that crashes then takes its task with it.
local claim = [[
  local clock = redis.call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
  if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
  return task]]

return {
  workload = "queue",
  summary = "Our work queue",

  -- Adds queue.task, and returns whether it is in the queue.
  put = function(c, queue) return c:call("ZADD", queue.key, 0, queue.task) == 1 end,

  -- Takes a task for queue.ttl_ms. Returns { task = ... }, or false if there is none.
  claim = function(c, queue)
    local task = c:eval(claim, { queue.key }, { queue.ttl_ms })
    return task and { task = task }
  end,

  -- Called once the work is done, which may be long after the claim ran out.
  finish = function(c, queue) return c:call("ZREM", queue.key, queue.task) == 1 end,

  -- If a job of yours puts overdue tasks back, add it as `sweep`.
}
