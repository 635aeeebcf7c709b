-- One script debits, writes a ledger, trims the ledger at every fifth entry, and credits.
-- Broken: the LTRIM lacks an argument. A script that fails does not roll back, so the debit stands alone.

local transfer = [[
  if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
  redis.call('DECRBY', KEYS[1], ARGV[1])
  if redis.call('RPUSH', KEYS[3], ARGV[2]) % 5 == 0 then redis.call('LTRIM', KEYS[3], -5) end
  redis.call('INCRBY', KEYS[2], ARGV[1])
  return 1]]

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "A script that debits, then sometimes fails before the credit",
  transfer = function(c, order)
    return c:eval(transfer, { order.key, order.to, c.prefix .. "ledger" }, { order.quantity, order.id }) == 1
  end,
}
