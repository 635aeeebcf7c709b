-- Readers share one counter and one TTL. The counter does not know whom it counts, so a reader that outlived it
-- counts a later reader out, and a writer gets in beside that one.

-- KEYS: the writer, and the number of readers.
local take = [[
  if redis.call('EXISTS', KEYS[1]) == 1 then return false end
  if ARGV[3] == 'read' then
    redis.call('INCR', KEYS[2])
    return redis.call('PEXPIRE', KEYS[2], ARGV[2])
  end
  return redis.call('EXISTS', KEYS[2]) == 0 and redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])]]

local unlock = [[
  if ARGV[2] == 'read' then
    if redis.call('DECR', KEYS[2]) <= 0 then redis.call('DEL', KEYS[2]) end
  elseif redis.call('GET', KEYS[1]) == ARGV[1] then
    redis.call('DEL', KEYS[1])
  end]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  shared = true,
  summary = "A read-write lock whose readers share one counter and one TTL",
  acquire = function(c, lock)
    local keys = { lock.key, lock.key .. ":readers" }
    return c:eval(take, keys, { lock.token, lock.ttl_ms, lock.mode or "write" }) ~= false
  end,
  release = function(c, lock)
    c:eval(unlock, { lock.key, lock.key .. ":readers" }, { lock.token, lock.mode or "write" })
  end,
}
