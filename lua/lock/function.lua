-- lock/set-nx as a FUNCTION library, which needs Redis 7.
-- Functions are data and not a cache, so SCRIPT FLUSH leaves them and one load is enough.

local library = [[#!lua name=lockstep_lock
  redis.register_function('lockstep_take', function(keys, args)
    return redis.call('SET', keys[1], args[1], 'NX', 'PX', args[2])
  end)
  redis.register_function('lockstep_unlock', function(keys, args)
    if redis.call('GET', keys[1]) ~= args[1] then return 0 end
    return redis.call('DEL', keys[1])
  end)]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  needs = { "FUNCTION" },
  summary = "set-nx as a FUNCTION library",
  setup = function(c) c:call("FUNCTION", "LOAD", "REPLACE", library) end,
  acquire = function(c, lock) return c:call("FCALL", "lockstep_take", 1, lock.key, lock.token, lock.ttl_ms) end,
  release = function(c, lock) c:call("FCALL", "lockstep_unlock", 1, lock.key, lock.token) end,
}
