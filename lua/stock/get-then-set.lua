-- Reads the stock, compares, and writes back what is left.
-- Broken: two buyers read the same number, and the second write erases the first sale.

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "Read, compare, write back",
  deduct = function(c, order)
    local left = tonumber(c:call("GET", order.key) or 0) - order.quantity
    if left < 0 then return false end
    c:call("SET", order.key, left)
    return true
  end,
}
