-- lock/set-nx that waits, trying again after a random pause that grows to a tenth of the TTL.
-- Its lease counts from just before the attempt that won.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "set-nx that waits with jittered back-off",
  acquire = function(c, lock)
    local started = c:now()
    local shortest = math.max(1, lock.ttl_ms // 50)
    local longest = shortest
    while true do
      local waited = c:now() - started
      if c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then
        return { lease_ms = waited + lock.ttl_ms }
      end
      if waited >= lock.wait_ms then return false end
      longest = math.min(2 * longest, 5 * shortest)
      c:sleep(math.random(shortest, longest))
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
