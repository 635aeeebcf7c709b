-- lock/set-nx, granted only once WAIT says that a replica has the key too, so a failover to that replica keeps it.
-- WAIT undoes nothing when it times out, so its count must be checked. `options.replicas` sets how many must confirm.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "set-nx, then WAIT, and the count is checked",
  acquire = function(c, lock)
    if not c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    local needed = c.options.replicas or math.min(1, #c.nodes - 1)
    if c:call("WAIT", needed, math.max(1, lock.ttl_ms // 2)) >= needed then return true end
    c:eval(unlock, { lock.key }, { lock.token })
    return false, "no replica confirmed"
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
