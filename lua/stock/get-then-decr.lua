-- Reads the stock, compares, and deducts with DECRBY, so that no sale is lost.
-- Broken: two buyers pass the check before either deducts. Orders of 80 and 50 take 100 down to -30.

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "Read, compare, DECRBY",
  deduct = function(c, order)
    local enough = tonumber(c:call("GET", order.key) or 0) >= order.quantity
    if enough then c:call("DECRBY", order.key, order.quantity) end
    return enough
  end,
}
