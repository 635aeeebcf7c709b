-- lock/read-write, but a writer that waits leaves no mark, so new readers pass it.
-- While their holds overlap, the lock is never free, and the writer starves.

-- KEYS: the writer, and the readers, scored by the end of their leases.
local take = [[
  local token, ttl, mode = ARGV[1], ARGV[2], ARGV[3]
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
  local writer = redis.call('GET', KEYS[1])
  if writer and writer ~= token then return false end

  if mode == 'read' then
    redis.call('ZADD', KEYS[2], now + ttl, token)
    return redis.call('PEXPIRE', KEYS[2], ttl)
  end
  return redis.call('ZCARD', KEYS[2]) == 0 and redis.call('SET', KEYS[1], token, 'PX', ttl)]]

local unlock = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  redis.call('ZREM', KEYS[2], ARGV[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  shared = true,
  waits = true,
  summary = "A read-write lock whose new readers pass a writer that waits",
  acquire = function(c, lock)
    local started = c:now()
    local keys = { lock.key, lock.key .. ":readers" }
    while true do
      local waited = c:now() - started
      if c:eval(take, keys, { lock.token, lock.ttl_ms, lock.mode or "write" }) then
        return { lease_ms = waited + lock.ttl_ms }
      end
      if waited >= lock.wait_ms then return false end
      c:sleep(math.max(1, lock.ttl_ms // 25))
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key, lock.key .. ":readers" }, { lock.token }) end,
}
