-- stock/get-then-decr under a joint lock on the account and the buyer.
-- Broken: a buyer that is paused past the lock's TTL deducts on the strength of a stale read.

local take_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('EXISTS', key) == 1 then return 0 end
  end
  for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
  return 1]]

local unlock_all = [[
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
  end]]

local attempts = 0

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "get-then-decr under a joint lock on the account and the buyer",
  deduct = function(c, order)
    attempts = attempts + 1
    local locks, token = { order.key .. ":lock", c.prefix .. "lock:" .. order.user }, c.id .. ":" .. attempts
    if c:eval(take_all, locks, { token, order.ttl_ms }) == 0 then return false, "locked" end
    local enough = tonumber(c:call("GET", order.key) or 0) >= order.quantity
    if enough then c:call("DECRBY", order.key, order.quantity) end
    c:eval(unlock_all, locks, { token })
    return enough
  end,
}
