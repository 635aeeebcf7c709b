-- Wrong: the estimate assumes that the previous window's calls were spread evenly over it.
local admit = [[
  local time = redis.call('TIME')
  local position = (time[1] * 1000 + math.floor(time[2] / 1000)) / ARGV[2]
  local window = math.floor(position)
  local counts = redis.call('HMGET', KEYS[1], window - 1, window)
  if (counts[1] or 0) * (1 - position + window) + (counts[2] or 0) + 1 > tonumber(ARGV[1]) then return 0 end
  redis.call('HINCRBY', KEYS[1], window, 1)
  return redis.call('PEXPIRE', KEYS[1], 2 * ARGV[2])]]

return {
  workload = "limiter",
  contract = "sliding",
  summary = "Weighs the previous window's count by how much of it the sliding window still covers",
  allow = function(c, request) return c:eval(admit, { request.key }, { request.limit, request.window_ms }) == 1 end,
}
