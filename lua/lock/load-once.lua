-- Loads its scripts when the client starts, and from then on sends only their hashes.
-- Broken: a flush, restart or failover empties the script cache, and every later call gets NOSCRIPT.

local take = "return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])"

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

local take_sha, unlock_sha

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "Scripts loaded at start, then only EVALSHA",
  setup = function(c)
    take_sha = c:call("SCRIPT", "LOAD", take)
    unlock_sha = c:call("SCRIPT", "LOAD", unlock)
  end,
  acquire = function(c, lock) return c:call("EVALSHA", take_sha, 1, lock.key, lock.token, lock.ttl_ms) end,
  release = function(c, lock) c:call("EVALSHA", unlock_sha, 1, lock.key, lock.token) end,
}
