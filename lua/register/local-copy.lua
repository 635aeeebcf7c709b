-- Each client keeps what it has read until it writes that key itself.
-- Broken: it does not see the others' writes, so its reads are stale.

local copies = {}

---@type lockstep.RegisterRecipe
return {
  workload = "register",
  summary = "Reads from a copy in the client",
  read = function(c, register)
    copies[register.key] = copies[register.key] or c:call("GET", register.key)
    return { value = copies[register.key] }
  end,
  write = function(c, register)
    copies[register.key] = nil
    c:call("SET", register.key, register.value)
  end,
}
