-- Waits for each key in sorted order, so that no circle of waiters can form, and undoes its work on failure.
-- The early keys age while it waits for the later ones, so it ends by checking and renewing them all.

local renew_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) ~= ARGV[1] then return 0 end
  end
  for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[2]) end
  return 1]]

local unlock_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
  end]]

---@param c lockstep.Client
---@param lock lockstep.Lock
---@param key string
---@param deadline integer
---@return integer? won the time before the winning attempt
local function wait_for(c, lock, key, deadline)
  local step = math.max(1, lock.ttl_ms // 50)
  while true do
    local now = c:now()
    if c:call("SET", key, lock.token, "NX", "PX", lock.ttl_ms) then return now end
    if now >= deadline then return nil end
    c:sleep(math.random(step, 3 * step))
  end
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  joint = true,
  waits = true,
  summary = "Waits for each key in sorted order, and undoes on failure",
  acquire = function(c, lock)
    local started = c:now()
    local keys = { table.unpack(lock.keys) }
    table.sort(keys)
    for _, key in ipairs(keys) do
      if not wait_for(c, lock, key, started + lock.wait_ms) then
        c:eval(unlock_all, keys, { lock.token })
        return false
      end
    end
    local waited = c:now() - started
    if c:eval(renew_all, keys, { lock.token, lock.ttl_ms }) == 1 then return { lease_ms = waited + lock.ttl_ms } end
    c:eval(unlock_all, keys, { lock.token })
    return false, "an early key lapsed during the wait"
  end,
  release = function(c, lock) c:eval(unlock_all, lock.keys, { lock.token }) end,
}
