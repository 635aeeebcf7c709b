-- Waits in BLPOP on a list beside the key, where each release leaves one wake-up.
-- It blocks no longer than the key has left, because expiry wakes nobody, and no longer than a tenth of the
-- TTL, because the waiter that took the wake-up may die with it.

-- Nil if granted, or else how long the holder has left.
local take = [[
  if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return false end
  return redis.call('PTTL', KEYS[1])]]

local unlock = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  if redis.call('LLEN', KEYS[2]) == 0 then redis.call('RPUSH', KEYS[2], 'released') end
  redis.call('PEXPIRE', KEYS[2], ARGV[2])]]

-- Some servers round a timeout of 0.001 down to 0, which means for ever.
local shortest_block_ms = 2

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "Waits in BLPOP for a wake-up, at most the key's PTTL",
  acquire = function(c, lock)
    local started = c:now()
    while true do
      local waited = c:now() - started
      local left = c:eval(take, { lock.key }, { lock.token, lock.ttl_ms })
      if not left then return { lease_ms = waited + lock.ttl_ms } end
      if waited >= lock.wait_ms then return false end
      local block_ms = math.min(left + 1, lock.ttl_ms // 10, lock.wait_ms - waited)
      c:call("BLPOP", lock.key .. ":wake", math.max(shortest_block_ms, block_ms) / 1000)
    end
  end,
  release = function(c, lock) c:eval(unlock, { lock.key, lock.key .. ":wake" }, { lock.token, lock.ttl_ms }) end,
}
