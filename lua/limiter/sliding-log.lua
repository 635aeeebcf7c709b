-- A sorted set of the admitted calls, scored by the server's time in milliseconds.
-- The request's id makes each member unique, so calls of the same instant all count.

local admit = [[
  local limit, window, cost, id = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - window - 1)
  if redis.call('ZCARD', KEYS[1]) + cost > limit then return 0 end
  for unit = 1, cost do redis.call('ZADD', KEYS[1], now, id .. ':' .. unit) end
  return redis.call('PEXPIRE', KEYS[1], window)]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "sliding",
  summary = "A sorted set on the server's clock, with unique members",
  allow = function(c, request)
    return c:eval(admit, { request.key }, { request.limit, request.window_ms, request.cost, request.id }) == 1
  end,
}
