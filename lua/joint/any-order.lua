-- Waits for each key in the caller's order, keeping those that it has. The first key's TTL bounds the lease.
-- Broken: two callers with opposite orders each hold what the other wants, until a TTL runs out.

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
  summary = "Waits for each key in the caller's order",
  acquire = function(c, lock)
    local started = c:now()
    local first_won
    for _, key in ipairs(lock.keys) do
      local won = wait_for(c, lock, key, started + lock.wait_ms)
      if not won then return false end
      first_won = first_won or won
    end
    return { lease_ms = first_won - started + lock.ttl_ms }
  end,
  release = function(c, lock) c:eval(unlock_all, lock.keys, { lock.token }) end,
}
