-- Counts calls with INCRBY, and the first of a window sets the expiry in a second command.
-- Broken: a crash or a lost connection between the two leaves a counter that never resets.

---@type lockstep.LimiterRecipe
return {
  workload = "limiter",
  contract = "fixed",
  summary = "INCR, then an expiry on the first call",
  allow = function(c, request)
    local count = c:call("INCRBY", request.key, request.cost)
    if count == request.cost then c:call("PEXPIRE", request.key, request.window_ms) end
    return count <= request.limit
  end,
}
