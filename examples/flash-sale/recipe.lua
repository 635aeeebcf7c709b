local reserve = script("app/reserve.lua")

return {
  workload = "stock",
  fill = function(c, item) c:call("HSET", item.key, "left", item.initial) end,
  read = function(c, item) return c:call("HGET", item.key, "left") end,
  deduct = function(c, order)
    local keys, args = { c.prefix .. "orders", c.prefix .. "buyers" }, { order.id, order.user, order.per_user }
    for i, item in ipairs(order.items) do keys[2 + i], args[3 + i] = item.key, item.quantity end
    return c:eval(reserve, keys, args) == "OK"
  end,
}
