-- Broken: a logout lowers the counter even if the session has gone, so a double click counts twice.
local login = [[
  if tonumber(redis.call('HGET', KEYS[1], 'count') or 0) >= tonumber(ARGV[2]) then return 0 end
  redis.call('HSET', KEYS[1], ARGV[1], 1)
  redis.call('HINCRBY', KEYS[1], 'count', 1)
  return 1]]
local logout = [[
  redis.call('HDEL', KEYS[1], ARGV[1])
  redis.call('HINCRBY', KEYS[1], 'count', -1)]]

return {
  workload = "sessions",
  login = function(c, call) return c:eval(login, { call.key }, { call.session, call.limit }) == 1 end,
  logout = function(c, call) c:eval(logout, { call.key }, { call.session }) end,
  count = function(c, call) return { value = c:call("HGET", call.key, "count") or 0 } end,
}
