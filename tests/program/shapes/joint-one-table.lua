local take = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  for i = 3, #ARGV do
    local entry = redis.call('HGET', KEYS[1], ARGV[i])
    if entry and cjson.decode(entry).deadline >= now then return 0 end
  end
  local entry = cjson.encode({ owner = ARGV[1], deadline = now + ARGV[2] })
  for i = 3, #ARGV do redis.call('HSET', KEYS[1], ARGV[i], entry) end
  return 1]]

local give_back = [[
  for i = 2, #ARGV do
    local entry = redis.call('HGET', KEYS[1], ARGV[i])
    if entry and cjson.decode(entry).owner == ARGV[1] then redis.call('HDEL', KEYS[1], ARGV[i]) end
  end]]

return {
  workload = "lock",
  joint = true,
  summary = "All locks are fields of one hash, each a JSON of owner and deadline",
  acquire = function(c, lock)
    return c:eval(take, { c.prefix .. "locks" }, { lock.token, lock.ttl_ms, table.unpack(lock.keys) }) == 1
  end,
  release = function(c, lock) c:eval(give_back, { c.prefix .. "locks" }, { lock.token, table.unpack(lock.keys) }) end,
}
