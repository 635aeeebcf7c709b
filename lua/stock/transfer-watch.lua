-- Moves an amount between accounts: WATCH both, check the source, then debit and credit in one transaction.
-- A connection that breaks before EXEC discards both commands, so the total never changes.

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

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "WATCH both accounts, check, MULTI",
  transfer = function(c, order)
    for _ = 1, attempts do
      c:call("WATCH", order.key, order.to)
      if tonumber(c:call("GET", order.key) or 0) < order.quantity then
        c:call("UNWATCH")
        return false
      end
      c:call("MULTI")
      c:call("DECRBY", order.key, order.quantity)
      c:call("INCRBY", order.to, order.quantity)
      if exec(c) then return true end
    end
    return false, "contention"
  end,
}
