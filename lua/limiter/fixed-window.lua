-- A counter and its expiry in one script. A window opens with its first call.
-- It is not a sliding limit: across the edge of two windows, nearly twice the limit can pass at once.

local count = [[
  local limit, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  if (redis.call('GET', KEYS[1]) or 0) + cost > limit then return 0 end
  if redis.call('INCRBY', KEYS[1], cost) == cost then redis.call('PEXPIRE', KEYS[1], window) end
  return 1]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "fixed",
  summary = "INCR and the expiry in one script",
  allow = function(c, request)
    return c:eval(count, { request.key }, { request.limit, request.window_ms, request.cost }) == 1
  end,
}
