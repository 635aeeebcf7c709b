-- The built-in register workload again, to time one in Lua against it.
local operations = { "cas", "read", "cas", "write", "read" }
local latest = {}

local function perform(w, op)
  local value = op ~= "read" and w:unique() or nil
  local ok, seen = w:call(op, { value = value, expected = op == "cas" and latest[w.key] or nil })
  if ok then latest[w.key] = value or seen or latest[w.key] end
  return ok
end

return {
  name = "register",
  operations = {
    read = { returns = "value", read_only = true },
    write = { arguments = { "value" }, returns = "nothing" },
    cas = { arguments = { "value", "expected" }, returns = "yes_or_no" },
  },
  iteration = function(w)
    local op = w:pick(operations)
    perform(w, op == "cas" and not latest[w.key] and "write" or op)
  end,
  probe = function(w)
    return perform(w, "read") and perform(w, "write") and perform(w, "cas") and perform(w, "read")
  end,
  model = {
    initial = false,
    step = function(value, call)
      if call.op == "read" then return value, value end
      if call.op == "cas" and call.expected ~= value then return value, false end
      return call.value, true
    end,
  },
}
