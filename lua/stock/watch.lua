-- Optimistic locking: WATCH, read, compare, and deduct in a transaction that aborts if the stock changed.
-- It keeps three endings apart: too little stock, too much contention, and an error, whose outcome is unknown.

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
  summary = "WATCH, read, compare, MULTI; five attempts",
  deduct = function(c, order)
    for _ = 1, attempts do
      c:call("WATCH", order.key)
      if tonumber(c:call("GET", order.key) or 0) < order.quantity then
        c:call("UNWATCH")
        return false
      end
      c:call("MULTI")
      c:call("DECRBY", order.key, order.quantity)
      if exec(c) then return true end
    end
    return false, "contention"
  end,
}
