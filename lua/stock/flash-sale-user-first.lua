-- stock/flash-sale, but the application checks the user's limit before it runs the script.
-- Broken: two orders of one user both pass the check before either is counted.

local day_ms = 24 * 60 * 60 * 1000

-- KEYS: the order's marker, the orders per user, then each item's stock.
-- ARGV: the user, the limit per user, then each item's quantity, then the marker's TTL.
local buy = [[
  if redis.call('EXISTS', KEYS[1]) == 1 then return 'placed' end
  for i = 3, #KEYS do
    if tonumber(redis.call('GET', KEYS[i]) or 0) < tonumber(ARGV[i]) then return 'short' end
  end
  for i = 3, #KEYS do redis.call('DECRBY', KEYS[i], ARGV[i]) end
  redis.call('HINCRBY', KEYS[2], ARGV[1], 1)
  redis.call('SET', KEYS[1], 'placed', 'PX', ARGV[#ARGV])
  return 'placed']]

-- The marker stays, so that a late duplicate of the order does not buy again.
local refund = [[
  local state = redis.call('GET', KEYS[1])
  if state ~= 'placed' then return state end
  for i = 3, #KEYS do redis.call('INCRBY', KEYS[i], ARGV[i]) end
  redis.call('HINCRBY', KEYS[2], ARGV[1], -1)
  redis.call('SET', KEYS[1], 'refunded', 'PX', ARGV[#ARGV])
  return 'refunded']]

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
  summary = "flash-sale that checks the user's limit before the script",
  deduct = function(c, order)
    local bought = tonumber(c:call("HGET", c.prefix .. "orders-per-user", order.user) or 0)
    if order.per_user > 0 and bought >= order.per_user then return false, "the user's limit is reached" end
    return run(c, buy, order) == "placed"
  end,
  refund = function(c, order) return run(c, refund, order) == "refunded" end,
}
