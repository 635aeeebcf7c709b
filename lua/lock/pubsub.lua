-- Waits for a release to be published. It tries again once subscribed, so it misses no release, and it
-- sleeps no longer than the key has left, because expiry publishes nothing.

-- Nil if granted, or else how long the holder has left.
local take = [[
  if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return false end
  return redis.call('PTTL', KEYS[1])]]

-- It publishes even if the key has gone, for the waiters may not know that yet.
local unlock = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  redis.call('PUBLISH', ARGV[2], 'released')]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "Subscribes, tries again, and waits at most the key's PTTL",
  acquire = function(c, lock)
    local started = c:now()
    local deadline = started + lock.wait_ms
    local subscription
    while true do
      local now = c:now()
      local left = c:eval(take, { lock.key }, { lock.token, lock.ttl_ms })
      if not left or now >= deadline then
        if subscription then subscription:close() end
        return not left and { lease_ms = now - started + lock.ttl_ms }
      elseif subscription then
        subscription:receive(math.max(1, math.min(now + left + 1, deadline) - c:now()))
      else
        subscription = c:connect()
        subscription:call("SUBSCRIBE", lock.key .. ":released")
      end
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token, lock.key .. ":released" }) end,
}
