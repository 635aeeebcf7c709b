-- The leader renews with a bare PEXPIRE, and steps down if that fails.
-- Broken: once another has been elected, it renews that one's key and leads beside it.

local resign = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@param c lockstep.Client
---@param lock lockstep.Lock
local function keep_leading(c, lock)
  repeat
    c:sleep(lock.ttl_ms / 4)
    local answered, renewed = pcall(c.call, c, "PEXPIRE", lock.key, lock.ttl_ms)
  until not answered or renewed == 0
  c:lost(lock)
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "Renews without checking that it still leads",
  acquire = function(c, lock)
    if not c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    lock.renewer = c:spawn(function() keep_leading(c, lock) end)
    return true
  end,
  release = function(c, lock)
    lock.renewer:cancel()
    c:eval(resign, { lock.key }, { lock.token })
  end,
}
