-- Takes the keys with one SET NX PX each, and gives up at the first that is taken.
-- Broken: it keeps the keys that it got, so others are refused a key that nobody holds.

local unlock_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
  end]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  joint = true,
  summary = "SET NX PX per key, with no undo",
  acquire = function(c, lock)
    for _, key in ipairs(lock.keys) do
      if not c:call("SET", key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    end
    return true
  end,
  release = function(c, lock) c:eval(unlock_all, lock.keys, { lock.token }) end,
}
