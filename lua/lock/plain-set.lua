-- Sets the key with a TTL, and takes OK for a grant.
-- Broken: without NX, SET always succeeds, so everyone who asks holds the lock.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SET with a TTL but no NX",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "PX", lock.ttl_ms) end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
