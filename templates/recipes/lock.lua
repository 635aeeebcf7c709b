-- A lock. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("unlock.lua"), with its path from this folder.
-- Take out the first line to see a failure: a slow holder then deletes the next one's lock.
local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

return {
  workload = "lock",
  summary = "Our lock",

  -- Gets lock.key, lock.ttl_ms, and lock.token, which is unique to this hold. Returns false if refused.
  -- If your lock hands out fencing tokens, return { fence = number }, and they are checked too.
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,

  -- Called with the same table once the work is done, which may be long after the TTL.
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
