-- Users log in and out. An account has at most `limit` sessions, and its counter agrees with them.
return {
  name = "sessions",
  parameters = { limit = { default = 2, vary = { 1, 4 } }, stay = "20ms" },

  operations = {
    login = { arguments = { "session", "limit" }, returns = "yes_or_no" },
    logout = { arguments = { "session" }, returns = "nothing" },
    count = { arguments = {}, returns = "value", read_only = true },
  },

  iteration = function(w)
    if w:chance(0.2) then return w:call("count", {}) end
    local session = w:unique("session")
    if not w:call("login", { session = session, limit = w.parameters.limit }) then return end
    w:sleep(w:pick(0, w.parameters.stay))
    w:call("logout", { session = session })
    if w:chance(0.2) then w:call("logout", { session = session }) end -- a double click
  end,

  probe = function(w) return (w:call("count", {})) end,

  model = {
    initial = { open = {}, count = 0 },
    step = function(state, call, parameters)
      if call.op == "count" then return state, state.count end
      if call.op == "login" then
        if state.count >= parameters.limit then return state, false end
        state.open[call.session], state.count = true, state.count + 1
      elseif state.open[call.session] then
        state.open[call.session], state.count = nil, state.count - 1
      end
      return state, true
    end,
  },

  invariants = {
    count_in_range = {
      summary = "The counter is from 0 to the limit",
      ok = function(_, call, parameters)
        local count = call.op == "count" and tonumber(call.result)
        if count and (count < 0 or count > parameters.limit) then return "the counter is " .. count end
      end,
    },
  },
}
