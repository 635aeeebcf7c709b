local claim = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local task = redis.call('ZRANGEBYSCORE', KEYS[1], 0, now - 1, 'LIMIT', 0, 1)[1]
  if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
  return task]]

return {
  workload = "queue",
  summary = "One sorted set, whose scores say when each task may next be claimed",
  put = function(c, queue) return c:call("ZADD", queue.key, "NX", 0, queue.task) == 1 end,
  claim = function(c, queue)
    local task = c:eval(claim, { queue.key }, { queue.ttl_ms })
    return task and { task = task }
  end,
  finish = function(c, queue)
    c:call("ZREM", queue.key, queue.task)
    return true
  end,
}
