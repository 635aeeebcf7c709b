-- stock/lua, and the same script marks the order as done for a day.
-- An order whose outcome is unknown can then be sent again, and is deducted once.

local day_ms = 24 * 60 * 60 * 1000

local deduct = [[
  if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
  if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
  redis.call('DECRBY', KEYS[1], ARGV[1])
  redis.call('SET', KEYS[2], 'placed', 'PX', ARGV[2])
  return 1]]

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "One script that also remembers order ids",
  deduct = function(c, order)
    return c:eval(deduct, { order.key, c.prefix .. "order:" .. order.id }, { order.quantity, day_ms }) == 1
  end,
}
