-- Many readers or one writer. Each reader has an expiry of its own, on the server's clock.
-- A writer that waits keeps new readers out. It renews that mark by polling, so a dead one's mark soon lapses.

-- KEYS: the writer, the readers, and the writers that wait. Both sets are scored by when a member lapses.
-- A token that holds already is granted again, so the script may run twice.
local take = [[
  local token, ttl, mode, mark_ms = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local function any_in(set)
    redis.call('ZREMRANGEBYSCORE', set, '-inf', now - 1)
    return redis.call('ZCARD', set) > 0
  end
  local function join(set, ms)
    redis.call('ZADD', set, now + ms, token)
    if redis.call('PTTL', set) < tonumber(ms) then redis.call('PEXPIRE', set, ms) end
  end
  local writer, is_read, is_awaited = redis.call('GET', KEYS[1]), any_in(KEYS[2]), any_in(KEYS[3])

  if mode == 'read' then
    if writer or (is_awaited and not redis.call('ZSCORE', KEYS[2], token)) then return false end
    join(KEYS[2], ttl)
    return true
  end

  local granted = not is_read and (not writer or writer == token)
  if granted then redis.call('SET', KEYS[1], token, 'PX', ttl) end
  if granted or mark_ms == 0 then redis.call('ZREM', KEYS[3], token) else join(KEYS[3], mark_ms) end
  return granted]]

local unlock = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  redis.call('ZREM', KEYS[2], ARGV[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  shared = true,
  waits = true,
  summary = "Readers with an expiry each; a writer that waits keeps new ones out",
  acquire = function(c, lock)
    local started = c:now()
    local keys = { lock.key, lock.key .. ":readers", lock.key .. ":waiting" }
    local pause = math.max(1, lock.ttl_ms // 25)
    while true do
      local waited = c:now() - started
      local last_try = waited >= lock.wait_ms
      -- A mark outlasts a few polls, and yet keeps readers from a free lock for less than a quarter of the TTL.
      local mark_ms = last_try and 0 or 4 * pause
      if c:eval(take, keys, { lock.token, lock.ttl_ms, lock.mode or "write", mark_ms }) then
        return { lease_ms = waited + lock.ttl_ms }
      end
      if last_try then return false end
      c:sleep(pause)
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key, lock.key .. ":readers" }, { lock.token }) end,
}
