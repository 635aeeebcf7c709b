-- First come, first served: waiters join a queue, and only its head may take the key.
-- A waiter keeps its place by polling. One that is silent for a TTL is dropped, and until then holds up the rest.

-- KEYS: the lock, the waiters by arrival, and when each last polled. Times are in microseconds.
local take = [[
  local token, ttl, last_try = ARGV[1], ARGV[2], ARGV[3] == 'last'
  local time = redis.call('TIME')
  local now = time[1] * 1000000 + time[2]
  local function head() return redis.call('ZRANGE', KEYS[2], 0, 0)[1] end
  local function leave(waiter)
    redis.call('ZREM', KEYS[2], waiter)
    redis.call('HDEL', KEYS[3], waiter)
  end

  redis.call('ZADD', KEYS[2], 'NX', now, token)
  redis.call('HSET', KEYS[3], token, now)
  redis.call('PEXPIRE', KEYS[2], ttl)
  redis.call('PEXPIRE', KEYS[3], ttl)
  while now - (redis.call('HGET', KEYS[3], head()) or 0) > ttl * 1000 do leave(head()) end

  local granted = head() == token and redis.call('SET', KEYS[1], token, 'NX', 'PX', ttl)
  if granted or last_try then leave(token) end
  return granted]]

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "First come, first served, on a queue; dead waiters time out",
  acquire = function(c, lock)
    local started = c:now()
    local keys = { lock.key, lock.key .. ":queue", lock.key .. ":polled" }
    while true do
      local waited = c:now() - started
      local try = waited >= lock.wait_ms and "last" or "more"
      if c:eval(take, keys, { lock.token, lock.ttl_ms, try }) then return { lease_ms = waited + lock.ttl_ms } end
      if try == "last" then return false end
      c:sleep(math.max(1, lock.ttl_ms // 25))
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
