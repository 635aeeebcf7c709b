-- A read-write lock. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("lock.lua"), with its path from this folder.
-- KEYS: the writer, the readers by the end of their leases, and the mark of a writer that waits.
-- Take KEYS[2] out of the second EXISTS to see a failure: a writer then gets in beside readers.
local take = [[
  local token, ttl, mode, mark_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
  if mode == 'read' then
    if redis.call('EXISTS', KEYS[1], KEYS[3]) > 0 then return 0 end
    redis.call('ZADD', KEYS[2], now + ttl, token)
    return redis.call('PEXPIRE', KEYS[2], ttl)
  end
  if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then
    if mark_ms ~= '0' then redis.call('SET', KEYS[3], token, 'PX', mark_ms) end
    return 0
  end
  redis.call('SET', KEYS[1], token, 'PX', ttl)
  return 1]]

local unlock = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  return redis.call('ZREM', KEYS[2], ARGV[1])]]

return {
  workload = "lock",
  shared = true,
  waits = true,
  summary = "Our read-write lock",

  -- Gets lock.key, lock.ttl_ms, lock.mode, which is "read" or "write", and lock.token, which is unique to this hold.
  -- Returns false if it is still refused after lock.wait_ms.
  acquire = function(c, lock)
    local started = c:now()
    local keys = { lock.key, lock.key .. ":readers", lock.key .. ":waiting" }
    local pause = math.max(1, lock.ttl_ms // 25)
    while true do
      local waited = c:now() - started
      local last_try = waited >= lock.wait_ms
      -- The mark keeps new readers out for a few polls, so it soon lapses if the writer dies.
      local mark_ms = last_try and 0 or 4 * pause
      if c:eval(take, keys, { lock.token, lock.ttl_ms, lock.mode, mark_ms }) == 1 then
        -- The lease counts from before the attempt that won.
        return { lease_ms = waited + lock.ttl_ms }
      end
      if last_try then return false end
      c:sleep(pause)
    end
  end,

  -- Called with the same table once the work is done, which may be long after the TTL.
  release = function(c, lock) c:eval(unlock, { lock.key, lock.key .. ":readers" }, { lock.token }) end,
}
