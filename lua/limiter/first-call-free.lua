-- limiter/fixed-window, but the call that opens a window only sets the counter.
-- Broken: that call is never compared with the limit, so it is admitted whatever it costs.

local count = [[
  local limit, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  if redis.call('SET', KEYS[1], cost, 'NX', 'PX', window) then return 1 end
  if redis.call('GET', KEYS[1]) + cost > limit then return 0 end
  redis.call('INCRBY', KEYS[1], cost)
  return 1]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "fixed",
  summary = "A counter that admits a window's first call unchecked",
  allow = function(c, request)
    return c:eval(count, { request.key }, { request.limit, request.window_ms, request.cost }) == 1
  end,
}
