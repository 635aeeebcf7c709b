-- lock/semaphore, but each caller passes in its own time.
-- Broken: a caller whose clock is ahead throws out holders whose leases still run.

local take = [[
  local now = tonumber(ARGV[4])
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - 1)
  if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "N permits in a sorted set, on the callers' clocks",
  acquire = function(c, lock)
    return c:eval(take, { lock.key }, { lock.token, lock.ttl_ms, lock.permits, c:now() }) == 1
  end,
  release = function(c, lock) c:call("ZREM", lock.key, lock.token) end,
}
