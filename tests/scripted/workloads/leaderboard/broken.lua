-- Broken: it reads the best score and then writes, so a lower score can overwrite a higher one.
return {
  workload = "leaderboard",
  submit = function(c, call)
    local best = tonumber(c:call("ZSCORE", call.key, call.player) or 0)
    if call.score > best then c:call("ZADD", call.key, call.score, call.player) end
  end,
  top = function(c, call) return { value = c:call("ZREVRANGE", call.key, 0, call.count - 1) } end,
  best = function(c, call) return { value = c:call("ZSCORE", call.key, call.player) } end,
}
