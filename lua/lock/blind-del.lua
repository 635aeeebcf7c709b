-- SET NX PX to acquire, and a plain DEL to release.
-- Broken: a holder that outlasts its TTL deletes the next holder's key.

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SET NX PX; release is a plain DEL",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
  release = function(c, lock) c:call("DEL", lock.key) end,
}
