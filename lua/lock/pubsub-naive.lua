-- Tries once, then subscribes and waits for a release to be published.
-- Broken: a release between the try and the SUBSCRIBE is missed, and a key that expires publishes nothing.
-- Either way the waiter sleeps beside a free lock.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
  redis.call('DEL', KEYS[1])
  redis.call('PUBLISH', ARGV[2], 'released')]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "Tries, then subscribes and waits for the release's PUBLISH",
  acquire = function(c, lock)
    local started = c:now()
    if c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return true end
    local subscription = c:connect()
    subscription:call("SUBSCRIBE", lock.key .. ":released")
    local granted, waited = false, c:now() - started
    while not granted and waited < lock.wait_ms do
      subscription:receive(lock.wait_ms - waited)
      waited = c:now() - started
      granted = c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms)
    end
    subscription:close()
    return granted and { lease_ms = waited + lock.ttl_ms }
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token, lock.key .. ":released" }) end,
}
