-- A sorted set of calls, scored by the caller's time in whole seconds; a member is that time and a random number.
-- Broken: a call leaves the window up to a second early. And Redis 6.2 gives every script the same random
-- numbers, so there all the calls of one second count as one.

local admit = [[
  local limit, window, cost, now, tick = tonumber(ARGV[1]), ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - window / tick)
  if redis.call('ZCARD', KEYS[1]) + cost > limit then return 0 end
  for _ = 1, cost do redis.call('ZADD', KEYS[1], now, now .. '-' .. math.random()) end
  return redis.call('PEXPIRE', KEYS[1], window)]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "sliding",
  summary = "A sorted set on the caller's whole seconds, with random members",
  allow = function(c, request)
    -- A window of under a second gets the same flaw to scale: its "second" is a tenth of it.
    local tick_ms = request.window_ms >= 1000 and 1000 or math.max(1, request.window_ms // 10)
    local args = { request.limit, request.window_ms, request.cost, c:now() // tick_ms, tick_ms }
    return c:eval(admit, { request.key }, args) == 1
  end,
}
