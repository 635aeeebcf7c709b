-- A rate limiter. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("count.lua"), with its path from this folder.
-- Take out the PEXPIRE to see a failure: the limiter then never opens again.
local count = [[
  local used = redis.call('INCRBY', KEYS[1], ARGV[1])
  if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
  return used]]

return {
  workload = "limiter",
  summary = "Our rate limiter",

  -- What it promises. "fixed": at most `limit` in a window that opens with its first call. "aligned": the same,
  -- in windows that follow the clock. "sliding": in any window at all. "bucket": `burst` at once, then refills.
  -- "weighted": two aligned counters, of which the older fades.
  contract = "fixed",

  -- Gets request.key, limit, window_ms, burst, cost and id. Returns whether the request may pass.
  allow = function(c, request)
    return c:eval(count, { request.key }, { request.cost, request.window_ms }) <= request.limit
  end,
}
