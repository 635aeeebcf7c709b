-- Sound: ZADD GT compares and writes in one command.
return {
  workload = "leaderboard",
  submit = function(c, call) c:call("ZADD", call.key, "GT", call.score, call.player) end,
  top = function(c, call) return { value = c:call("ZREVRANGE", call.key, 0, call.count - 1) } end,
  best = function(c, call) return { value = c:call("ZSCORE", call.key, call.player) } end,
}
