-- stock/watch, but if the connection breaks before EXEC it reconnects and resumes at MULTI, as nothing has run.
-- Broken: the WATCH died with the old connection, so the transaction commits whatever the stock is by then.

local attempts = 5

---@param c lockstep.Client
---@param order lockstep.Order
local function queue_deduction(c, order)
  c:call("MULTI")
  c:call("DECRBY", order.key, order.quantity)
end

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
  summary = "watch, but it resumes at MULTI after a lost connection",
  deduct = function(c, order)
    for _ = 1, attempts do
      c:call("WATCH", order.key)
      if tonumber(c:call("GET", order.key) or 0) < order.quantity then
        c:call("UNWATCH")
        return false
      end
      local queued, failure = pcall(queue_deduction, c, order)
      if not queued then
        if failure.kind ~= "connection" then error(failure) end
        queue_deduction(c, order)
      end
      if exec(c) then return true end
    end
    return false, "contention"
  end,
}
