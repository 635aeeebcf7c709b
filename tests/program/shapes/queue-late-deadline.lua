local clock = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
]]

local stamp = clock .. [[redis.call('HSET', KEYS[1], ARGV[1], now + ARGV[2])]]

local requeue = clock .. [[
  for _, task in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
    if tonumber(redis.call('HGET', KEYS[3], task) or now) < now then
      redis.call('HDEL', KEYS[3], task)
      redis.call('LREM', KEYS[2], 1, task)
      redis.call('RPUSH', KEYS[1], task)
    end
  end]]

-- Wrong: a worker that dies between the move and the stamp leaves a task that is never overdue.
return {
  workload = "queue",
  summary = "RPOPLPUSH to a working list, then a deadline in a hash; a sweeper requeues what is overdue",
  put = function(c, queue) return c:call("LPUSH", queue.key, queue.task) > 0 end,
  claim = function(c, queue)
    local task = c:call("RPOPLPUSH", queue.key, queue.key .. ":working")
    if not task then return false end
    c:eval(stamp, { queue.key .. ":deadlines" }, { task, queue.ttl_ms })
    return { task = task }
  end,
  finish = function(c, queue) return c:call("LREM", queue.key .. ":working", 1, queue.task) == 1 end,
  sweep = function(c, queue)
    c:eval(requeue, { queue.key, queue.key .. ":working", queue.key .. ":deadlines" }, {})
  end,
}
