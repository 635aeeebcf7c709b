-- The leader steps down when a renewal is refused. After an error it only tries again.
-- Broken: a leader that is cut off from the server goes on leading after its key has expired.

local renew = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local resign = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@param c lockstep.Client
---@param lock lockstep.Lock
local function keep_leading(c, lock)
  repeat
    c:sleep(lock.ttl_ms / 4)
    local answered, renewed = pcall(c.eval, c, renew, { lock.key }, { lock.token, lock.ttl_ms })
  until answered and renewed == 0
  c:lost(lock)
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "Keeps leading after a failed renewal",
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
