-- Checks and deducts in one script, so that nothing can come between the two.
-- It is not safe to resend: if only the reply was lost, the order is deducted twice.

local deduct = [[
  if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
  redis.call('DECRBY', KEYS[1], ARGV[1])
  return 1]]

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "Check and deduct in one script",
  deduct = function(c, order) return c:eval(deduct, { order.key }, { order.quantity }) == 1 end,
}
