-- SET NX PX to acquire; release reads the key and deletes it if the token matches.
-- Broken: the key can expire and change hands between the GET and the DEL.

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SET NX PX; release is GET, compare, DEL",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
  release = function(c, lock)
    if c:call("GET", lock.key) == lock.token then c:call("DEL", lock.key) end
  end,
}
