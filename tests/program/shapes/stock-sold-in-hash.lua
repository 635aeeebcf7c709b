-- Wrong: it asks whether anything is left, not whether enough is.
local take = [[
  local item = redis.call('HMGET', KEYS[1], 'total', 'sold')
  if tonumber(item[2]) >= tonumber(item[1]) then return 0 end
  redis.call('HINCRBY', KEYS[1], 'sold', ARGV[1])
  return 1]]

return {
  workload = "stock",
  summary = "A hash counts what is sold up towards a total",
  fill = function(c, stock) c:call("HSET", stock.key, "total", stock.initial, "sold", 0) end,
  read = function(c, stock) return c:call("HGET", stock.key, "total") - c:call("HGET", stock.key, "sold") end,
  deduct = function(c, order) return c:eval(take, { order.key }, { order.quantity }) == 1 end,
}
