-- Up to `permits` holders in a sorted set, each scored by the end of its lease.
-- Only the server's clock is read, so the clients' clocks do not matter.

local take = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - 1)
  if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local renew = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0) < now then return 0 end
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "N permits in a sorted set, on the server's clock",
  acquire = function(c, lock) return c:eval(take, { lock.key }, { lock.token, lock.ttl_ms, lock.permits }) == 1 end,
  extend = function(c, lock) return c:eval(renew, { lock.key }, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:call("ZREM", lock.key, lock.token) end,
}
