local give_up = [[
  if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end]]

return {
  workload = "usernames",
  claim = function(c, call) return c:call("HSETNX", call.key, call.name, call.user) == 1 end,
  give_up = function(c, call) c:eval(give_up, { call.key }, { call.name, call.user }) end,
  owner = function(c, call) return { value = c:call("HGET", call.key, call.name) } end,
}
