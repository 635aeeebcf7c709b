-- stock/get-then-decr under a lock on the order.
-- Broken: that keeps out a duplicate of the same order, but the race is between different orders.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.StockRecipe
return {
  workload = "stock",
  summary = "get-then-decr under a lock on the order only",
  deduct = function(c, order)
    local lock, token = c.prefix .. "lock:" .. order.id, c.id .. ":" .. order.id
    if not c:call("SET", lock, token, "NX", "PX", order.ttl_ms) then return false, "locked" end
    local enough = tonumber(c:call("GET", order.key) or 0) >= order.quantity
    if enough then c:call("DECRBY", order.key, order.quantity) end
    c:eval(unlock, { lock }, { token })
    return enough
  end,
}
