local append_if = [[
  if redis.call('LINDEX', KEYS[1], -1) ~= ARGV[1] then return 0 end
  return redis.call('RPUSH', KEYS[1], ARGV[2])]]

return {
  workload = "register",
  summary = "The value is the last entry of a list that only grows",
  read = function(c, register) return { value = c:call("LINDEX", register.key, -1) } end,
  write = function(c, register) c:call("RPUSH", register.key, register.value) end,
  cas = function(c, register) return c:eval(append_if, { register.key }, { register.expected, register.value }) > 0 end,
}
