-- The first candidate to set the key leads until it deletes it.
-- Broken: the key outlives a leader that dies or freezes, so nobody is elected in its place.

local resign = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "The leader's key never expires",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX") end,
  release = function(c, lock) c:eval(resign, { lock.key }, { lock.token }) end,
}
