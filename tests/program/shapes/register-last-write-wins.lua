local put = [[
  local stored = redis.call('HMGET', KEYS[1], 'value', 'at')
  if ARGV[3] and stored[1] ~= ARGV[3] then return 0 end
  if tonumber(stored[2] or 0) <= tonumber(ARGV[2]) then redis.call('HSET', KEYS[1], 'value', ARGV[1], 'at', ARGV[2]) end
  return 1]]

-- Wrong: the stamps come from the clients' clocks, so a later write may lose to an earlier one.
return {
  workload = "register",
  summary = "A hash keeps the value with the latest timestamp",
  read = function(c, register) return { value = c:call("HGET", register.key, "value") } end,
  write = function(c, register) c:eval(put, { register.key }, { register.value, c:now() }) end,
  cas = function(c, register)
    return c:eval(put, { register.key }, { register.value, c:now(), register.expected }) == 1
  end,
}
