-- Compare-and-set under WATCH. An aborted transaction does not show that the value differs, so it looks again.
-- Linearizable on one server. A failover can lose writes that were acknowledged.

local attempts = 5

-- EXEC answers with its commands' errors instead of raising them.
---@param c lockstep.Client
---@return boolean committed
local function exec(c)
  local replies = c:call("EXEC")
  for _, reply in ipairs(replies or {}) do
    if type(reply) == "table" and reply.err then error({ kind = "server", message = reply.err }) end
  end
  return replies ~= false
end

---@type lockstep.RegisterRecipe
return {
  workload = "register",
  summary = "Compare-and-set with WATCH",
  read = function(c, register) return { value = c:call("GET", register.key) } end,
  write = function(c, register) c:call("SET", register.key, register.value) end,
  cas = function(c, register)
    for _ = 1, attempts do
      c:call("WATCH", register.key)
      if c:call("GET", register.key) ~= register.expected then
        c:call("UNWATCH")
        return false
      end
      c:call("MULTI")
      c:call("SET", register.key, register.value)
      if exec(c) then return true end
    end
    return false, "contention"
  end,
}
