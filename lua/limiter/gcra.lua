-- The generic cell rate algorithm: it stores when the admitted calls will have been paid off, on the server's clock.
-- That time is whole milliseconds plus ticks of 1/limit ms, because a rounded interval would drift.

local take = [[
  local limit, window, burst, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local due = redis.call('HMGET', KEYS[1], 'ms', 'ticks')
  local owed = math.max(0, ((due[1] or now) - now) * limit + (due[2] or 0)) + cost * window
  if owed > burst * window then return 0 end
  redis.call('HSET', KEYS[1], 'ms', now + math.floor(owed / limit), 'ticks', owed % limit)
  return redis.call('PEXPIRE', KEYS[1], math.ceil(owed / limit) + 1)]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "bucket",
  summary = "GCRA on the server's clock",
  allow = function(c, request)
    return c:eval(take, { request.key }, { request.limit, request.window_ms, request.burst, request.cost }) == 1
  end,
}
