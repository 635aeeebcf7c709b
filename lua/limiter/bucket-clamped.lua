-- limiter/bucket-client-clock with the tempting fix: time that runs backwards counts as none.
-- Broken, and worse: a slow clock sets the time back for free, so a fast one is paid the skew again and again.

local take = [[
  local limit, window, burst, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
  local now = tonumber(ARGV[5])
  local state = redis.call('HMGET', KEYS[1], 'tokens', 'last')
  local tokens, last = tonumber(state[1] or burst), tonumber(state[2] or now)
  tokens = math.min(burst, tokens + math.max(0, now - last) * limit / window)
  local allowed = tokens >= cost
  redis.call('HSET', KEYS[1], 'tokens', allowed and tokens - cost or tokens, 'last', now)
  redis.call('PEXPIRE', KEYS[1], math.ceil(burst * window / limit))
  return allowed and 1 or 0]]

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "bucket",
  summary = "A token bucket on the caller's clock, with max(0, elapsed)",
  allow = function(c, request)
    local args = { request.limit, request.window_ms, request.burst, request.cost, c:now() }
    return c:eval(take, { request.key }, args) == 1
  end,
}
