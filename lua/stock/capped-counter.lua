-- Counts what is sold up to a cap, in one script, instead of counting the stock down.
-- `fill` and `read` translate that layout. Like stock/lua, it is not safe to resend.

local sell = [[
  local counter = redis.call('HMGET', KEYS[1], 'sold', 'cap')
  if (counter[1] or 0) + ARGV[1] > tonumber(counter[2] or 0) then return 0 end
  redis.call('HINCRBY', KEYS[1], 'sold', ARGV[1])
  return 1]]

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "Counts up to a cap in one script",
  fill = function(c, stock) c:call("HSET", stock.key, "sold", 0, "cap", stock.initial) end,
  read = function(c, stock)
    local counter = c:call("HMGET", stock.key, "sold", "cap")
    return tonumber(counter[2] or 0) - tonumber(counter[1] or 0)
  end,
  deduct = function(c, order) return c:eval(sell, { order.key }, { order.quantity }) == 1 end,
}
