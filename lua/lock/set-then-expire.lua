-- Takes the key with SETNX, and gives it a TTL in a second command.
-- Broken: a crash or a lost connection between the two leaves a key that never expires.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SETNX, then PEXPIRE",
  acquire = function(c, lock)
    if c:call("SETNX", lock.key, lock.token) == 0 then return false end
    c:call("PEXPIRE", lock.key, lock.ttl_ms)
    return true
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
