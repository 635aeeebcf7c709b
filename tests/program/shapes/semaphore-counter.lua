local take = [[
  if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then return 0 end
  redis.call('INCR', KEYS[1])
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

-- Wrong: a count has no owners, so a holder whose permit has lapsed gives back another's.
local give_back = [[
  if tonumber(redis.call('GET', KEYS[1]) or 0) > 0 then redis.call('DECR', KEYS[1]) end]]

return {
  workload = "lock",
  summary = "A count of holders, whose TTL each of them renews",
  acquire = function(c, lock) return c:eval(take, { lock.key }, { lock.permits, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(give_back, { lock.key }, {}) end,
}
