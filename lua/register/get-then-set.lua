-- Compare-and-set as a GET and then a SET.
-- Broken: another write can land between the two, so two callers both replace the same value.

---@type lockstep.RegisterRecipe
return {
  workload = "register",
  summary = "Compare-and-set in two commands",
  read = function(c, register) return { value = c:call("GET", register.key) } end,
  write = function(c, register) c:call("SET", register.key, register.value) end,
  cas = function(c, register)
    if c:call("GET", register.key) ~= register.expected then return false end
    c:call("SET", register.key, register.value)
    return true
  end,
}
