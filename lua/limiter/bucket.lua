-- A token bucket in a hash, refilled by the server's clock. The key expires once the bucket would be full.
-- A token is `window` units, so that each millisecond adds a whole `limit` of them and nothing is rounded.

local take = [[
  local limit, window, burst, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local state = redis.call('HMGET', KEYS[1], 'units', 'last')
  local units, last = tonumber(state[1] or burst * window), tonumber(state[2] or now)
  units = math.min(burst * window, units + (now - last) * limit) - cost * window
  if units < 0 then return 0 end
  redis.call('HSET', KEYS[1], 'units', units, 'last', now)
  return redis.call('PEXPIRE', KEYS[1], math.ceil(burst * window / limit))]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "bucket",
  summary = "A token bucket on the server's clock",
  allow = function(c, request)
    return c:eval(take, { request.key }, { request.limit, request.window_ms, request.burst, request.cost }) == 1
  end,
}
