-- All or nothing: one script checks every key before it sets any, and one script releases them.
-- It tries three times. In a cluster the keys need a common hash tag.

local attempts = 3

local take_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('EXISTS', key) == 1 then return 0 end
  end
  for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
  return 1]]

local unlock_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
  end]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  joint = true,
  summary = "One script checks all keys, then sets all; bounded retries",
  acquire = function(c, lock)
    local started = c:now()
    for attempt = 1, attempts do
      if attempt > 1 then c:sleep(math.random(1 + lock.ttl_ms // 50)) end
      local waited = c:now() - started
      if c:eval(take_all, lock.keys, { lock.token, lock.ttl_ms }) == 1 then
        return { lease_ms = waited + lock.ttl_ms }
      end
    end
    return false
  end,
  release = function(c, lock) c:eval(unlock_all, lock.keys, { lock.token }) end,
}
