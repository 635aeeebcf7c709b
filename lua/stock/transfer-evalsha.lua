-- stock/transfer-watch, but the credit is a script, called by its hash and loaded again after an error.
-- Broken: a transaction does not roll back. After a script flush the credit gets NOSCRIPT, and the debit stands.

local attempts = 5
local credit = "return redis.call('INCRBY', KEYS[1], ARGV[1])"
local credit_sha

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "MULTI of a DECRBY and an EVALSHA credit",
  setup = function(c) credit_sha = c:call("SCRIPT", "LOAD", credit) end,
  transfer = function(c, order)
    for _ = 1, attempts do
      c:call("WATCH", order.key, order.to)
      if tonumber(c:call("GET", order.key) or 0) < order.quantity then
        c:call("UNWATCH")
        return false
      end
      c:call("MULTI")
      c:call("DECRBY", order.key, order.quantity)
      c:call("EVALSHA", credit_sha, 1, order.to, order.quantity)
      local replies = c:call("EXEC")
      if replies and type(replies[2]) == "table" then
        c:call("SCRIPT", "LOAD", credit)
        error({ kind = "server", message = replies[2].err })
      end
      if replies then return true end
    end
    return false, "contention"
  end,
}
