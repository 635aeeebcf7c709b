-- lock/set-nx, with a background task that renews the key every third of the TTL while it is still its own.
-- Slow work keeps the lock. A pause of the whole process still loses it, since the watchdog pauses too.

local renew = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@param c lockstep.Client
---@param lock lockstep.Lock
---@param started integer when the acquire began
local function keep_alive(c, lock, started)
  local renewed_at = started
  while true do
    c:sleep(math.max(1, lock.ttl_ms // 3))
    local now = c:now()
    local answered, renewed = pcall(c.eval, c, renew, { lock.key }, { lock.token, lock.ttl_ms })
    if answered and renewed == 1 then
      renewed_at = now
      c:extended(lock, now - started + lock.ttl_ms)
    elseif answered or c:now() - renewed_at > lock.ttl_ms // 2 then
      -- A third try would come as the lease ends, too late to warn the holder.
      return c:lost(lock)
    end
  end
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "set-nx, renewed in the background while still owned",
  acquire = function(c, lock)
    local started = c:now()
    if not c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    lock.watchdog = c:spawn(function() keep_alive(c, lock, started) end)
    return true
  end,
  release = function(c, lock)
    lock.watchdog:cancel()
    c:eval(unlock, { lock.key }, { lock.token })
  end,
}
