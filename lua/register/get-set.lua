-- GET and SET, with no compare-and-set.
-- Linearizable on one server. A failover can lose writes that were acknowledged.

---@type lockstep.RegisterRecipe
return {
  workload = "register",
  summary = "GET and SET alone",
  read = function(c, register) return { value = c:call("GET", register.key) } end,
  write = function(c, register) c:call("SET", register.key, register.value) end,
}
