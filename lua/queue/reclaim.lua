-- A claim moves the task into a sorted set, scored by its deadline on the server's clock.
-- One script finds and requeues the overdue tasks, so any number of sweepers may run.

local claim = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local task = redis.call('RPOP', KEYS[1])
  if task then redis.call('ZADD', KEYS[2], now + ARGV[1], task) end
  return task]]

local sweep = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  for _, task in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - 1)) do
    redis.call('ZREM', KEYS[2], task)
    redis.call('RPUSH', KEYS[1], task)
  end]]

---@type lockstep.QueueRecipe
return {
  workload = "queue",
  summary = "Claims with deadlines; one script checks and requeues",
  put = function(c, queue) return c:call("LPUSH", queue.key, queue.task) > 0 end,
  claim = function(c, queue)
    local task = c:eval(claim, { queue.key, queue.key .. ":claims" }, { queue.ttl_ms })
    return task and { task = task }
  end,
  finish = function(c, queue) return c:call("ZREM", queue.key .. ":claims", queue.task) == 1 end,
  sweep = function(c, queue) c:eval(sweep, { queue.key, queue.key .. ":claims" }, {}) end,
}
