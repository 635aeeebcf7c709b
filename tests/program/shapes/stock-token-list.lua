local take = [[
  if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
  if redis.call('LLEN', KEYS[1]) < tonumber(ARGV[1]) then return 0 end
  for _ = 1, ARGV[1] do redis.call('RPOPLPUSH', KEYS[1], KEYS[2]) end
  return 1]]

return {
  workload = "stock",
  summary = "The stock is a list of tickets, which move to a list of the order's own",
  fill = function(c, stock)
    for ticket = 1, stock.initial do c:call("RPUSH", stock.key, ticket) end
  end,
  read = function(c, stock) return c:call("LLEN", stock.key) end,
  deduct = function(c, order)
    return c:eval(take, { order.key, c.prefix .. "tickets:" .. order.id }, { order.quantity }) == 1
  end,
}
