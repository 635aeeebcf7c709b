-- Deducts in a transaction under WATCH.
-- Broken: it never reads the stock. WATCH guards a check, and there is none to guard.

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
  summary = "WATCH, MULTI, DECRBY, with no read",
  deduct = function(c, order)
    c:call("WATCH", order.key)
    c:call("MULTI")
    c:call("DECRBY", order.key, order.quantity)
    if exec(c) then return true end
    return false, "contention"
  end,
}
