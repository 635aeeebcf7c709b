-- lock/set-nx, and each grant carries the next number of a counter that never expires.
-- A resource that refuses numbers below the highest it has seen is safe from a holder that was paused.

local take = [[
  if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return false end
  return redis.call('INCR', KEYS[2])]]

local renew = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "set-nx whose grant also returns a fencing counter",
  acquire = function(c, lock)
    local fence = c:eval(take, { lock.key, lock.key .. ":fence" }, { lock.token, lock.ttl_ms })
    return fence and { fence = fence }
  end,
  extend = function(c, lock) return c:eval(renew, { lock.key }, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
