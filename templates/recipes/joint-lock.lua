-- A lock on several keys at once. Put your own commands and scripts in place of these, and lockstep will try to
-- break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("lock.lua"), with its path from this folder.
-- Check only KEYS[1] to see a failure: two clients then hold the other key.
local lock_all = [[
  if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
  for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2]) end
  return 1]]

local unlock_own = [[
  for i = 1, #KEYS do
    if redis.call('GET', KEYS[i]) == ARGV[1] then redis.call('DEL', KEYS[i]) end
  end]]

return {
  workload = "lock",
  joint = true,
  summary = "Our lock on several keys",

  -- Gets lock.keys, lock.ttl_ms, and lock.token, which is unique to this hold. Returns true with all of the keys,
  -- or false with none. Lua takes 0 as true, hence the comparison.
  acquire = function(c, lock) return c:eval(lock_all, lock.keys, { lock.token, lock.ttl_ms }) == 1 end,

  -- Called with the same table once the work is done, which may be long after the TTL.
  release = function(c, lock) c:eval(unlock_own, lock.keys, { lock.token }) end,
}
