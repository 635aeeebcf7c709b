local take = [[
  if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
  for _, key in ipairs(KEYS) do
    redis.call('SADD', key, ARGV[1])
    redis.call('PEXPIRE', key, ARGV[2])
  end
  return 1]]

-- Wrong: a key that has lapsed counts as ours, and one key of ours is taken to mean that all are.
local give_back = [[
  for _, key in ipairs(KEYS) do
    if redis.call('EXISTS', key) == 0 or redis.call('SISMEMBER', key, ARGV[1]) == 1 then
      return redis.call('DEL', unpack(KEYS))
    end
  end]]

return {
  workload = "lock",
  joint = true,
  summary = "Each key is a set of its owner; release frees them all unless every one is another's",
  acquire = function(c, lock) return c:eval(take, lock.keys, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(give_back, lock.keys, { lock.token }) end,
}
