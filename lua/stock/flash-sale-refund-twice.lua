-- stock/flash-sale, but a refund just adds the items back.
-- Broken: a refund that is sent twice makes stock out of nothing.

local day_ms = 24 * 60 * 60 * 1000

-- KEYS: the order's marker, the orders per user, then each item's stock.
-- ARGV: the user, the limit per user, then each item's quantity, then the marker's TTL.
local buy = [[
  if redis.call('EXISTS', KEYS[1]) == 1 then return 'placed' end
  local limit = tonumber(ARGV[2])
  if limit > 0 and tonumber(redis.call('HGET', KEYS[2], ARGV[1]) or 0) >= limit then return 'limited' end
  for i = 3, #KEYS do
    if tonumber(redis.call('GET', KEYS[i]) or 0) < tonumber(ARGV[i]) then return 'short' end
  end
  for i = 3, #KEYS do redis.call('DECRBY', KEYS[i], ARGV[i]) end
  redis.call('HINCRBY', KEYS[2], ARGV[1], 1)
  redis.call('SET', KEYS[1], 'placed', 'PX', ARGV[#ARGV])
  return 'placed']]

---@param c lockstep.Client
---@param source string
---@param order lockstep.Order
---@return string|false
local function run(c, source, order)
  local keys = { c.prefix .. "order:" .. order.id, c.prefix .. "orders-per-user" }
  local args = { order.user, order.per_user }
  for _, item in ipairs(order.items) do
    table.insert(keys, item.key)
    table.insert(args, item.quantity)
  end
  table.insert(args, day_ms)
  return c:eval(source, keys, args)
end

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "flash-sale whose refund is a bare INCRBY",
  deduct = function(c, order)
    local answer = run(c, buy, order)
    if answer == "limited" then return false, "the user's limit is reached" end
    return answer == "placed"
  end,
  refund = function(c, order)
    for _, item in ipairs(order.items) do c:call("INCRBY", item.key, item.quantity) end
    return true
  end,
}
