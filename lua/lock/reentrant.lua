-- A hash holds the owner and the depth, and the last release deletes it.
-- A nested acquire never takes a lapsed lock afresh: the depth would restart at 1, and the inner release
-- would free the key under the outer holder.

local enter = [[
  if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
  redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'depth', 1)
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local reenter = [[
  if redis.call('HGET', KEYS[1], 'owner') ~= ARGV[1] then return 0 end
  redis.call('HINCRBY', KEYS[1], 'depth', 1)
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local leave = [[
  if redis.call('HGET', KEYS[1], 'owner') ~= ARGV[1] then return end
  if redis.call('HINCRBY', KEYS[1], 'depth', -1) == 0 then redis.call('DEL', KEYS[1]) end]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  reentrant = true,
  summary = "Owner and depth in a hash; acquires may nest",
  acquire = function(c, lock)
    local granted = c:eval(lock.entered and reenter or enter, { lock.key }, { lock.token, lock.ttl_ms }) == 1
    if lock.entered and not granted then return false, "the outer hold has lapsed" end
    lock.entered = granted
    return granted
  end,
  release = function(c, lock) c:eval(leave, { lock.key }, { lock.token }) end,
}
