-- Deducts first, and puts the quantity back if the stock went negative.
-- Broken: until the undo, orders that would fit are refused; and a crash before it leaves the stock negative.

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "DECRBY, and INCRBY back if negative",
  deduct = function(c, order)
    if c:call("DECRBY", order.key, order.quantity) >= 0 then return true end
    c:call("INCRBY", order.key, order.quantity)
    return false
  end,
}
