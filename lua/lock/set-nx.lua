-- The standard lock: SET NX PX with an owner token, released by a script that checks the token.
-- Leases never overlap, but a holder that is paused past its TTL goes on working beside the next one.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SET NX PX with an owner token; release compares, then deletes",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
