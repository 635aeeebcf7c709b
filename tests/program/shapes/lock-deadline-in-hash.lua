local take = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  if tonumber(redis.call('HGET', KEYS[1], 'until') or 0) >= now then return 0 end
  redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'until', now + ARGV[2])
  return redis.call('HINCRBY', KEYS[1], 'epoch', 1)]]

local give_back = [[
  if redis.call('HGET', KEYS[1], 'owner') == ARGV[1] then redis.call('HDEL', KEYS[1], 'owner', 'until') end]]

return {
  workload = "lock",
  summary = "A hash without a TTL holds the owner, a deadline by the server's clock and a fence",
  acquire = function(c, lock)
    local epoch = c:eval(take, { lock.key }, { lock.token, lock.ttl_ms })
    return epoch > 0 and { fence = epoch }
  end,
  release = function(c, lock) c:eval(give_back, { lock.key }, { lock.token }) end,
}
