-- Compare-and-set in one script.
-- Linearizable on one server. A failover can lose writes that were acknowledged.

local swap = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
  return 1]]

---@type lockstep.RegisterRecipe
return {
  workload = "register",
  summary = "Compare-and-set in a script",
  read = function(c, register) return { value = c:call("GET", register.key) } end,
  write = function(c, register) c:call("SET", register.key, register.value) end,
  cas = function(c, register) return c:eval(swap, { register.key }, { register.expected, register.value }) == 1 end,
}
