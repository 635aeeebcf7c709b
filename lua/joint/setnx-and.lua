-- One script: SETNX the first key and SETNX the second, and if all succeed, set their expiries.
-- Broken: a script is atomic but does not roll back. If the second key is taken, the first stays, with no TTL.

local take_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('SETNX', key, ARGV[1]) == 0 then return 0 end
  end
  for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[2]) end
  return 1]]

local unlock_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
  end]]

---@type lockstep.LockRecipe
return {
  workload = "lock",
  joint = true,
  summary = "One script: SETNX each key, then set the expiries",
  acquire = function(c, lock) return c:eval(take_all, lock.keys, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(unlock_all, lock.keys, { lock.token }) end,
}
