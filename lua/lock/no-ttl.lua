-- SET NX with an owner token and no expiry. It never has two holders.
-- Broken: a holder that crashes keeps the lock for ever.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "SET NX without expiry",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX") end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
