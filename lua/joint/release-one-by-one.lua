-- Takes all the keys in one script, and releases them with a DEL each.
-- Broken: a holder that is paused past its TTL, even between two DELs, deletes the next holder's keys.

local take_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('EXISTS', key) == 1 then return 0 end
  end
  for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
  return 1]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  joint = true,
  summary = "Atomic acquire; release is a DEL per key",
  acquire = function(c, lock) return c:eval(take_all, lock.keys, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock)
    for _, key in ipairs(lock.keys) do c:call("DEL", key) end
  end,
}
