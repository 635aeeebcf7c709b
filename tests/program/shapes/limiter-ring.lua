local admit = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local oldest = redis.call('LINDEX', KEYS[1], ARGV[1] - 1)
  if oldest and now - oldest < tonumber(ARGV[2]) then return 0 end
  redis.call('LPUSH', KEYS[1], now)
  redis.call('LTRIM', KEYS[1], 0, ARGV[1] - 1)
  return 1]]

return {
  workload = "limiter",
  contract = "sliding",
  summary = "A list without a TTL keeps the times of the last `limit` admissions",
  allow = function(c, request) return c:eval(admit, { request.key }, { request.limit, request.window_ms }) == 1 end,
}
